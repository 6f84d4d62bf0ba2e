"""Works out what a verdict covers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from drillkit.frameworks import framework_named
from drillkit.judge.baseline.expectation import Expectation
from drillkit.records.attempts import FILE
from drillkit.records.history import History
from drillkit.records.points import node_of
from drillkit.records.reach import Reach, Reached, Uncompared
from drillkit.scenario.schema import Scenario

_KINDS = get_args(Uncompared.model_fields["kind"].annotation)
# Or each trial would add a name of its own, as with a log that is named after the time.
_ID_OR_TIME = re.compile(r"(?=[a-f-]*\d)\b[0-9a-f][0-9a-f-]{6,}[0-9a-f]\b|\d[\d.:T_-]{4,}\d")


class Coverage:
    """The nodes, edges and tools that runs have shown to be there, and those that they reached."""

    def __init__(self, runs: Iterable[History] = ()) -> None:
        self._known: defaultdict[str, set[str]] = defaultdict(set)
        self._reached: defaultdict[str, set[str]] = defaultdict(set)
        self._called: set[str] = set()
        self._calls_prove_nothing = False
        for each in runs:
            self.add(each)

    @property
    def has_missed(self) -> bool:
        return any(self.of(kind).missed for kind in ("nodes", "edges", "tools"))

    def of(self, kind: str) -> Reached:
        known, reached = self._known[kind], self._reached[kind]
        if kind == "edges":
            reached = reached & known
        elif kind == "tools" and not self._calls_prove_nothing:
            reached = self._called & known
        return Reached(reached=tuple(sorted(reached)), missed=tuple(sorted(known - reached)))

    def know_of(self, other: "Coverage") -> None:
        """What it knows or has reached is there to be missed."""
        for kind, names in other._known.items():
            self._known[kind] |= names
        self._known["nodes"] |= other._reached["nodes"]

    def add(self, history: History) -> None:
        life = history.last
        self._known["nodes"].update(node for run in life.runs for node in run.nodes)
        self._known["edges"].update(_edge(*edge) for run in life.runs for edge in run.edges)
        has_turns = framework_named(life.framework).has_turns
        calls = {x.name for each in history.answers for x in each.tool_calls if has_turns}
        calls -= self._known["nodes"]  # A call is a task there, but counts as a tool.
        for task in life.tasks:
            if not ((node := node_of(task.name) or "").startswith("__") or node in calls):
                self._reached["nodes"].add(node)
                self._reached["edges"].update(_edge(node, end) for end in task.led_to)
        # A model's call proves no run. It must do where the program's tools cannot be seen.
        ran = {call.name for call in life.tools}
        called = {each.name for call in history.answers for each in call.tool_calls}
        could_refuse = any(task.ending == "interrupted" for task in life.tasks)
        self._calls_prove_nothing |= bool(ran or could_refuse)
        self._called |= called
        self._reached["tools"] |= ran
        # It also calls the schema of an answer.
        self._known["tools"] |= set(life.tools_offered) or called


def reach(
    expectations: Sequence[Expectation],
    of_trials: Iterable[Uncompared] = (),
    untried: Iterable[History] = (),
) -> Reach:
    """`expectations` are of the paths that trials followed, and `untried` are runs of others."""
    baselines = [run for each in expectations for run in each.baselines]
    left = {*of_trials, *(x for run in baselines for x in uncompared(run))}
    left.update(_containers(expectations[0].scenario))
    services = Counter(x.attempts[0].service for each in expectations for x in each.view.effects)
    coverage = Coverage(baselines)
    coverage.know_of(Coverage(untried))
    return Reach(
        nodes=coverage.of("nodes"),
        tools=coverage.of("tools"),
        edges=coverage.of("edges"),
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


def _edge(node: str, end: str) -> str:
    return f"{node} → {'the end' if end == '__end__' else end}"
