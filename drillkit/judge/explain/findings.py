"""Groups the damage of many trials by its cause."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from drillkit.common.wording import listing, shortened
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.explain.advice import counsel
from drillkit.judge.explain.causes import OF_THE_WHOLE_RUN, Cause
from drillkit.judge.explain.circumstances import Circumstances
from drillkit.judge.explain.evidence import evidence
from drillkit.judge.explain.sources import source_of
from drillkit.judge.judgement import Damage, Judgement
from drillkit.records.history import History, Trial
from drillkit.records.paths import RunPath
from drillkit.records.points import Point, PointKind, node_of
from drillkit.records.results import Finding, Kind, TrialResult
from drillkit.records.swaps import END, Departure, boundary_in_words

_MAY_DEPEND_ON_TIME = (Cause.KEY_CHANGED, Cause.KEY_CONFLICT)


@dataclass(frozen=True)
class Case:
    """One trial's share of a finding."""

    trial: TrialResult
    damage: Damage
    departure: Departure | None = None

    @property
    def points(self) -> list[Point]:
        return [Point.parse(name) for name in self.trial.kills]

    @property
    def struck(self) -> str | None:
        """The node that a swap came before, or else that the last kill struck."""
        if not self.trial.boundary:
            return self.points[-1].node
        return None if self.trial.boundary == END else node_of(self.trial.boundary)

    def where(self, run: Trial) -> str:
        if not self.trial.kills:
            return f"Swapped {boundary_in_words(self.trial.boundary or '')}, with no kill."
        first, others = run.story(self.points[0]), [point.window() for point in self.points[1:]]
        first += ", and resumed on the new side" * bool(self.trial.swap)
        return "; then again ".join([first[0].upper() + first[1:], *others]) + "."


def group_by_cause(judgements: Iterable[Judgement]) -> list[list[Case]]:
    """Worst group first; within a group, first the case that a replay is surest to show."""
    groups: defaultdict[tuple[str, ...], list[Case]] = defaultdict(list)
    for judgement in judgements:
        for damage in judgement.damage:
            groups[damage.group].append(Case(judgement.result, damage, judgement.departure))
    worst_first = sorted(groups, key=lambda group: (list(Kind).index(Kind(group[0])), group))
    return [sorted(groups[group], key=_doubtfulness) for group in worst_first]


def _doubtfulness(case: Case) -> tuple[object, ...]:
    if not case.points:
        return False, 0, case.trial.draw, len(case.trial.name), case.trial.name
    point = case.points[-1]
    return (
        point.is_timed,
        len(case.points),
        case.trial.draw,
        # A kill in one branch damages its siblings only when they happen to be ahead.
        point.node != case.damage.node,
        _branch(point.task) != _branch(case.damage.effect.task if case.damage.effect else ""),
        point.late != (case.damage.cause in _MAY_DEPEND_ON_TIME),
        point.unsaved,
        point.kind is not PointKind.APPLIED,
        point.node in (None, "__start__"),
        len(case.trial.name),
        case.trial.name,
    )


def _branch(task: str) -> list[str]:
    return re.findall(r"\[\d+\]", task)


def describe(
    cases: list[Case], history: History, expectation: Expectation, replay: str, flaky: bool
) -> Finding:
    """`history` is that of the first case."""
    damage = cases[0].damage
    circumstances, nodes = Circumstances(history, expectation), _nodes(cases)
    is_outcome = damage.kind is Kind.OUTCOME_DIVERGED
    writer = circumstances.writer_of_the_outcome(damage.subject) if is_outcome else None
    identity = "\0".join((expectation.scenario.name, *damage.group))
    return Finding(
        id=hashlib.sha256(identity.encode()).hexdigest()[:12],
        kind=damage.kind,
        cause=damage.fault or damage.cause,
        blame=damage.blame,
        nodes=nodes,
        source=source_of(
            damage, [writer, *nodes] if writer else nodes, history, expectation.baseline
        ),
        what=damage.what + _other_effects(cases),
        where=cases[0].where(history.trial) + _on(history.trial.path),
        **counsel(damage, circumstances)._asdict(),
        replay=replay,
        flaky=flaky,
        trials=tuple(case.trial.name for case in cases),
        evidence=evidence(history, expectation, strict=True),
        departure=cases[0].departure,
    )


def _on(path: RunPath) -> str:
    parts = [f"the input {path.input}"] * bool(path.input)
    parts += [f"the answers {shortened(' '.join(path.steering), 100)}"] * bool(path.steering)
    return f" With {listing(parts)}." if parts else ""


def _other_effects(cases: list[Case]) -> str:
    """A cause of the whole run damages whichever effect the kill comes after."""
    subjects = dict.fromkeys(case.damage.subject for case in cases if case.damage.effect)
    subjects.pop(cases[0].damage.subject, None)
    others = [x[0].lower() + x[1:] if x.partition(" ")[0].istitle() else x for x in subjects]
    return f" Other trials damaged {listing(others)}." if others else ""


def _nodes(cases: list[Case]) -> tuple[str, ...]:
    damage = cases[0].damage
    if damage.cause is Cause.EMPTY_THREAD:
        return ()  # The call itself is at fault, wherever the kill struck.
    nodes = [case.damage.node for case in cases]
    is_one_nodes = damage.kind is Kind.DUPLICATE_EFFECT and damage.cause not in OF_THE_WHOLE_RUN
    if not (is_one_nodes and any(nodes)):
        # The node that shows such damage need not be the one that a kill must strike.
        nodes += [case.struck for case in cases]
    return tuple(dict.fromkeys(node for node in nodes if node and node != "__start__"))
