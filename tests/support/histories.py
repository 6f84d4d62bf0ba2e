"""Builds histories by hand, for tests of the pure parts."""

import random
import uuid

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.damage import judge
from drillkit.records.attempts import Attempt
from drillkit.records.calls import ModelCall, ToolCall
from drillkit.records.history import Ending, GraphRun, History, Life, TaskRun, Trial
from drillkit.scenario.schema import Scenario

NOW = 1_798_000_000.0
_RANDOM = random.Random(0)
_RUN = GraphRun(
    thread="t", new_input=True, found_checkpoint=False, durability="sync", saver="Saver"
)


def new_id():
    return str(uuid.UUID(int=_RANDOM.getrandbits(128)))


def post(path, content=None, task="node", **facts):
    facts = {"service": "api", "method": "POST", "created": new_id()} | facts
    return Attempt(path=path, content=content, task=task, **facts)


def said(text="", task="node", question="q", life=0, **tools):
    """A model's answer. Each keyword is a tool that it calls, with its arguments."""
    calls = [ToolCall(name=name, arguments=arguments) for name, arguments in tools.items()]
    return ModelCall(
        model="m",
        source="script",
        question=question,
        text=text,
        tool_calls=calls,
        task=task,
        life=life,
    )


def history(
    attempts=(),
    *,
    state=None,
    result=None,
    killed=False,
    steps=None,
    at=NOW,
    calls=(),
    swap=None,
    interim=(),
    undeclared=(),
    **last,
):
    """`steps` gives each task's step in the root graph."""
    tasks = [
        TaskRun(name=name, position=[(0, step)], started=at, ended=at, ending="returned")
        for name, step in (steps or {"node": 1}).items()
    ]
    resumed = _RUN.model_copy(update={"new_input": False, "found_checkpoint": True})
    facts = {
        "started": at,
        "ended": at + 2,
        "ending": Ending.EXITED,
        "exit_status": 0,
        "probe_answered": True,
        "runs": [resumed if killed else _RUN],
        "tasks": tasks,
        "result": result,
        "states": {"t": state or {}},
    }
    dead = Life(started=at, ended=at + 1, ending=Ending.KILLED, exit_status=-9, runs=[_RUN])
    return History(
        trial=Trial(
            name="run", kills=["before:node"] * killed, hash_seeds=[1, 2][: 1 + killed], swap=swap
        ),
        lives=[*[dead] * killed, Life(**facts | last)],
        attempts=attempts,
        calls=calls,
        interim=interim,
        undeclared=undeclared,
    )


def scenario(api=None, **keys):
    services = {"api": {"kind": "http", **(api or {})}}
    return Scenario(name="test", target={"command": "python x.py"}, services=services, **keys)


def expect(make, **keys):
    """Learns from three runs of `make(n)`, which returns arguments for `history`."""
    runs = [history(**make(number), at=NOW + 10 * number) for number in range(3)]
    return Expectation(runs, scenario(**keys))


def kinds(expectation, attempts=(), **facts):
    judgement = judge(history(attempts, killed=True, **facts), expectation)
    return [damage.kind for damage in judgement.damage]


def seen(expectation, attempts=(), **facts):
    """As `kinds`, for a trial that would do the same each time that it is repeated."""
    trial = history(attempts, killed=True, **facts)
    confirmed = {each.observed for each in judge(trial, expectation).suspected}
    return [damage.kind for damage in judge(trial, expectation, confirmed).damage]
