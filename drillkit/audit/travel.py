"""Replays and forks of a finished thread: where to start them, and which effects fire again."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from drillkit.audit.remarks import actors, remark
from drillkit.common.wording import count, listing
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.explain.diagnosis import blind_read_before
from drillkit.judge.normalize.view import Subject
from drillkit.records.attempts import FILE
from drillkit.records.audit import Refiring, Remark, RemarkKind
from drillkit.records.history import Ending, History
from drillkit.records.study import Study

MOST_CHECKPOINTS = 40


class Refired(NamedTuple):
    operation: str
    node: str | None
    may_be_checked: bool
    """The pipeline looked first, and the stand-in could not answer truly."""


class Trip(NamedTuple):
    mode: str
    before: str
    refired: tuple[Refired, ...]
    problem: str


def checkpoints(study: Study) -> list[str]:
    """Each by the first task that ran from it."""
    return [tasks[0] for tasks in _stored_steps(study)]


def _stored_steps(study: Study) -> list[tuple[str, ...]]:
    return [x.tasks for x in study.steps if x.is_root and x.is_stored and x.tasks]


def starts(history: History, study: Study) -> list[str]:
    """Of too many checkpoints, first those just before each node's first effect."""
    steps = _stored_steps(study)
    acting = {}
    for effect in reversed(history.effects):
        acting[actors([effect.task])[0]] = effect.task
    names = list(acting.values())
    telling = [x[0] for x in steps if any(f"{y}/".startswith(f"{z}/") for y in names for z in x)]
    stride = max(1, len(steps) // MOST_CHECKPOINTS)
    every = checkpoints(study)
    chosen = set(list(dict.fromkeys([*telling, *every[::stride]]))[:MOST_CHECKPOINTS])
    return [each for each in every if each in chosen]


def trip(history: History, expectation: Expectation) -> Trip:
    orders, life = history.trial.study, history.last
    assert orders
    journeys = life.study.journeys if life.study else ()
    problem = journeys[0].problem if journeys else "the thread was not seen to finish"
    if life.ending is not Ending.EXITED:
        problem = "it ran out of time"
    return Trip(orders.mode, orders.before, tuple(_refired(history, expectation)), problem)


def _refired(history: History, expectation: Expectation) -> Iterator[Refired]:
    comparison = expectation.compare(history)
    usual = Counter(each.operation for each in _lasting(comparison.expected.effects))
    for each in _lasting(comparison.actual.effects):
        usual[each.operation] -= 1
        if usual[each.operation] < 0:
            is_blind = bool(blind_read_before(each.attempts[0], history))
            yield Refired(each.operation, each.node, is_blind)
    for pair in comparison.unequal:
        if pair.subject.method == FILE and any(x.is_a_longer_list for x in pair.differences):
            yield Refired(pair.subject.operation, pair.subject.node, False)


def _lasting(effects: Sequence[Subject]) -> list[Subject]:
    """A PUT to a path that has had one replaces it, and adds nothing."""
    return list(
        {
            (x.operation, x.attempts[0].path) if x.attempts[0].counts_once else x: x
            for x in effects
        }.values()
    )


def table(trips: Sequence[Trip]) -> Iterator[Refiring]:
    cells: defaultdict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for each in trips:
        times = Counter(x.operation for x in each.refired)
        row = cells[each.before]
        if times or not each.problem:
            row[each.mode] = tuple(x + f" ({n} times)" * (n > 1) for x, n in times.items())
    for before, row in cells.items():
        yield Refiring(before=before, replay=row.get("replay"), fork=row.get("fork"))


def remarks(trips: Sequence[Trip]) -> Iterator[Remark]:
    showing: defaultdict[str, list[Trip]] = defaultdict(list)
    for each in trips:
        for operation in {x.operation for x in each.refired if not x.may_be_checked}:
            showing[operation].append(each)
    for operation, found in showing.items():
        modes = " or ".join(dict.fromkeys(f"a {each.mode}" for each in found))
        origins = list(dict.fromkeys(each.before for each in found))
        evidence = (
            f"{operation} fires again on {modes} from {count(len(origins), 'checkpoint')}. The "
            f"latest is the one before {origins[-1]}."
        )
        remedy = (
            "Give it an idempotency key made from the job's own ids, or send it through the "
            "guard's `effect` or `once`. A key that a node draws is drawn anew by a replay from "
            "before that node."
        )
        nodes = sorted(
            {x.node for y in found for x in y.refired if x.node and x.operation == operation}
        )
        yield remark(
            RemarkKind.REFIRED_EFFECT, "time-travel", None, nodes, evidence, remedy, operation
        )


def unsettled(trips: Sequence[Trip]) -> Iterator[str]:
    problems = defaultdict(list)
    for each in trips:
        if each.problem:
            problems[each.problem].append(f"the {each.mode} before {each.before}")
    for problem, which in problems.items():
        yield f"{listing(which, 3)} did not finish: {problem}"
    if blind := sorted({x.operation for each in trips for x in each.refired if x.may_be_checked}):
        yield (
            f"{listing(blind)} followed a read that the stand-in could not answer truly; give it "
            "a route with remember: true"
        )
