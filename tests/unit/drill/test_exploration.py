"""When the failure of an input's usual answers is let off, with hand-made histories."""

import asyncio

import pytest
from histories import history, said

from drillkit.drill.steps.exploring import Exploration
from drillkit.records.paths import Decision, RunPath
from drillkit.scenario.load import project_for_mapping

KEYS = {"key": "ask:0:say", "narrow_key": "ask@1:say"}
ASKED = Decision(**KEYS, node="ask", kind="choice", options=("pay", "leave"))
PAYING, LEAVING = (RunPath().with_choice(ASKED.key, each) for each in ASKED.options)


@pytest.mark.parametrize(
    ("exit_status", "drilled", "error"),
    [
        (1, [PAYING, LEAVING], "no such account"),
        (1, [LEAVING], None),  # No path that gets through `pay` has trials.
        (0, [PAYING, LEAVING], None),  # The baseline that failed did so by chance, or by its seed.
    ],
)
def test_only_drilled_paths_make_up_for_usual_answers_that_always_fail(
    exit_status, drilled, error, tmp_path
):
    def run(trial):
        nodes = {"ask": 1, trial.path.choices.get(ASKED.key, "pay"): 2}
        ending = {} if trial.path.steering else {"exit_status": exit_status}
        call = said(task="ask").model_copy(update={"decisions": (ASKED,)})
        made = history(calls=[call], steps=nodes, stderr="no such account", **ending)
        return made.model_copy(update={"trial": trial})

    async def run_all(title, trials):
        return list(map(run, trials))

    exploration = Exploration(project_for_mapping({"target": {"command": "x"}}, tmp_path), run_all)
    asyncio.run(exploration.explore([RunPath()]))
    assert exploration.error_got_past(RunPath(), drilled) == error
