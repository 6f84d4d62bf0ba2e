"""The pipeline's nodes by kind of point and by fault, with what became of the trials at each."""

from collections import defaultdict
from typing import NamedTuple
from urllib.parse import unquote

from drillkit.records.paths import apart_from_path
from drillkit.records.points import Point, PointKind, node_path
from drillkit.records.results import Results, TrialResult
from drillkit.report.words.faults import manner_of

UNTRIED, SHARED = "untried", "shared"
_WORST_FIRST = ("fail", "inconclusive", "pass", SHARED, "skipped", UNTRIED)
_AROUND_THE_NODES, _THE_INPUT = "(the run)", "(the input)"


class Chip(NamedTuple):
    """The trials of a cell that have one verdict."""

    verdict: str
    number: int
    trial: TrialResult | None
    """The one to link to."""


class KillMap(NamedTuple):
    kinds: dict[str, str]
    """The head of each column, and what it means."""
    rows: dict[str, list[list[Chip]]]

    @property
    def verdicts(self) -> set[str]:
        return {chip.verdict for row in self.rows.values() for cell in row for chip in cell}


def kill_map(results: Results) -> KillMap:
    cells: defaultdict[tuple[str, str], defaultdict[str, list[TrialResult | None]]]
    cells = defaultdict(lambda: defaultdict(list))
    trials = [each for each in results.trials if not each.swap]
    tried, shared = {each.point for each in trials}, results.shared_points
    for name in results.point_names:
        cell = cells[_place(apart_from_path(name)[0])]
        if name in shared:
            cell[SHARED].append(shared[name])
        elif name not in tried:
            cell[UNTRIED].append(None)
    shown_in_full = {each.evidence.trial for each in results.findings}
    for trial in sorted(trials, key=lambda each: each.name not in shown_in_full):
        cells[_place(trial.kills[-1])][trial.verdict].append(trial)
    present = {kind for _, kind in cells}
    kinds: dict[str, str] = {x: x.in_words for x in PointKind if x in present}
    kinds |= {fault: manner_of(fault).summary for fault in sorted(present - kinds.keys())}
    nodes = dict.fromkeys(node for node, _ in cells)
    return KillMap(kinds, {x: [_chips(cells.get((x, y), {})) for y in kinds] for x in nodes})


def _chips(cell: dict[str, list[TrialResult | None]]) -> list[Chip]:
    return [Chip(each, len(cell[each]), cell[each][0]) for each in _WORST_FIRST if each in cell]


def _place(name: str) -> tuple[str, str]:
    point = Point.parse(name)
    if not point.node:
        return _AROUND_THE_NODES, point.fault or point.kind
    path = unquote(node_path(point.task))
    return path.replace("__start__", _THE_INPUT), point.fault or point.kind
