"""Works out what a verdict covers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from drillkit.judge.baseline.expectation import Expectation
from drillkit.records.history import FILE, History
from drillkit.records.points import node_of
from drillkit.records.reach import Reach, Reached, Uncompared
from drillkit.scenario.schema import Scenario

_KINDS = get_args(Uncompared.model_fields["kind"].annotation)
# Or each trial would add a name of its own, as with a log that is named after the time.
_ID_OR_TIME = re.compile(r"(?=[a-f-]*\d)\b[0-9a-f][0-9a-f-]{6,}[0-9a-f]\b|\d[\d.:T_-]{4,}\d")


def reach(expectation: Expectation, of_trials: Iterable[Uncompared] = ()) -> Reach:
    baselines, scenario = expectation.baselines, expectation.scenario
    left = {*of_trials, *_containers(scenario), *(x for run in baselines for x in uncompared(run))}
    services = Counter(each.attempts[0].service for each in expectation.view.effects)
    return Reach(
        nodes=_nodes(baselines),
        tools=_tools(baselines),
        lists_nodes=any(run.nodes for each in baselines for run in each.last.runs),
        effects=dict(sorted(services.items())),
        uncompared=tuple(sorted(left, key=lambda each: (_KINDS.index(each.kind), each.where))),
    )


def uncompared(history: History) -> Iterator[Uncompared]:
    for name in {call.name for life in history.lives for call in life.tools if call.stubbed}:
        yield Uncompared(kind="stubbed", where=name)
    for each in history.undeclared:
        where = each.path.lstrip("/") if each.method == FILE else each.service + each.path
        yield Uncompared(kind="undeclared", where=_general(where))
    for each in history.attempts:
        if guess := each.metadata.get("taken_for"):
            where = f"{each.method} {each.service}{_general(each.path)} ({guess})"
            yield Uncompared(kind="taken-for-read", where=where)
    for where in history.uncompared:
        yield Uncompared(kind="incidental", where=_general(where))


def _general(where: str) -> str:
    return _ID_OR_TIME.sub("*", where)


def _containers(scenario: Scenario) -> Iterator[Uncompared]:
    """One behind an HTTP stand-in has its requests compared there."""
    behind = {spec.behind for spec in scenario.services.values()}
    for name, spec in scenario.services.items():
        if not spec.is_observed and name not in behind:
            yield Uncompared(kind="container", where=name)


def _nodes(baselines: Sequence[History]) -> Reached:
    listed = {node for each in baselines for run in each.last.runs for node in run.nodes}
    ran = {node_of(task.name) or "" for each in baselines for task in each.last.tasks}
    return _split({node for node in ran if not node.startswith("__")}, listed)


def _tools(baselines: Sequence[History]) -> Reached:
    """A model's call proves no run. It must do where the program's tools cannot be seen."""
    offered = {name for each in baselines for name in each.last.tools_offered}
    ran = {call.name for each in baselines for call in each.last.tools}
    called = {x.name for each in baselines for call in each.answers for x in call.tool_calls}
    could_refuse = any(x.ending == "interrupted" for each in baselines for x in each.last.tasks)
    known = offered or called  # A model also calls the schema of a structured answer.
    return _split(ran if ran or could_refuse else called & known, known)


def _split(reached: set[str], known: set[str]) -> Reached:
    return Reached(reached=tuple(sorted(reached)), missed=tuple(sorted(known - reached)))
