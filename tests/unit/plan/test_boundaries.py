"""Where a swap's boundaries lie, and which one a kill belongs to."""

import pytest
from histories import history

from drillkit.plan.swaps import Boundaries
from drillkit.records.history import TaskRun


def ran(*named):
    """Each is a task's name, then its step in each graph from the root inwards."""
    return [TaskRun(name=name, position=[*enumerate(steps)], started=0) for name, *steps in named]


LOOP = ran(("__start__", -1), ("agent", 1), ("tools", 2), ("agent#2", 3), ("tools#2", 4))
FAN = ran(("split", 1), ("send[1]", 2), ("send[0]", 2), ("join", 3))
NESTED = ran(("bill", 1), ("bill/__start__", 1, 0), ("bill/price", 1, 1), ("bill/charge", 1, 2))
FUNCTIONAL = ran(("flow", 0), ("flow/price[0]", 0), ("flow/charge[1]", 0))


@pytest.mark.parametrize(
    ("baseline", "expected"),
    [
        (LOOP, [("agent",), ("tools",), ("agent#2",), ("tools#2",)]),
        (FAN, [("split",), ("send[0]", "send[1]"), ("join",)]),
        (NESTED, [("bill",), ("bill/price",), ("bill/charge",)]),
        (FUNCTIONAL, [("flow",), ("flow/price[0]",), ("flow/charge[1]",)]),
    ],
)
def test_a_boundary_comes_before_each_step(baseline, expected):
    steps = Boundaries(history(tasks=baseline)).steps
    assert [step.tasks for step in steps] == [*expected, ()]


@pytest.mark.parametrize(
    ("baseline", "resume", "expected"),
    [
        (LOOP, ran(("agent", 3), ("tools", 4)), "agent#2"),
        (LOOP, LOOP, "agent"),
        (LOOP, [], "__end__"),
        (FAN, ran(("send[1]", 2), ("join", 3)), "send[0]"),
        (NESTED, NESTED, "bill"),
        (NESTED, ran(("bill", 1), ("bill/charge", 1, 2)), "bill/charge"),
        (FUNCTIONAL, ran(("flow", 0), ("flow/charge[1]", 0)), "flow/charge[1]"),
    ],
)
def test_a_kill_belongs_to_the_boundary_that_its_resume_starts_from(baseline, resume, expected):
    control = history(killed=True, tasks=resume)
    assert Boundaries(history(tasks=baseline)).resumed_from(control).name == expected
