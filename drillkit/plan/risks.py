"""What the baselines show of how likely a kill just after each effect is to do damage."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import quote

from drillkit.records.attempts import COMMIT, ROW, TOOL, Attempt
from drillkit.records.history import History
from drillkit.records.points import OUTSIDE, Point, PointKind, in_first_round, node_path
from drillkit.scenario.schema import Scenario


class Risk(IntEnum):
    """The highest first."""

    UNPROTECTED = 0
    """Nothing is seen that would keep a repeat from counting."""
    UNSTEADY = 1
    """Its key or content is new in each run, so it may be new in a resume too."""
    STEADY = 2


class Aftermath(NamedTuple):
    """A point at which an effect has happened, and its maker has yet to store that."""

    effect: tuple[str, ...]
    """The same in every round of a loop and in every branch."""
    risk: Risk


_Runs = list[list[Attempt]]
"""Some of the attempts of each baseline."""


def aftermaths(baselines: Sequence[History], scenario: Scenario) -> dict[str, Aftermath]:
    """By place. The baselines are those of one path."""
    writes: defaultdict[tuple[str, str], _Runs] = defaultdict(lambda: [[] for _ in baselines])
    for number, baseline in enumerate(baselines):
        for each in (*baseline.effects, *baseline.commits):
            writes[node_path(each.task), each.service][number].append(each)
    risks: dict[tuple[str, ...], Risk] = {}
    found = {}
    for baseline in baselines:
        for place, effect in _effects_by_place(baseline):
            if effect not in risks:
                node, service, *request = effect
                risks[effect] = _risk_of(writes[node, service], request, scenario)
            found[place] = Aftermath(effect, risks[effect])
    return found


def _effects_by_place(baseline: History) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each effect as its node, its service, and for a request or a commit its method and path."""
    points = list(map(Point.parse, baseline.last.points))
    steps: defaultdict[tuple[str, str], list[Point]] = defaultdict(list)
    at_the_wire = set()
    for point in points:
        if point.kind is PointKind.APPLIED:
            at_the_wire.add((point.task, point.service))
            yield point.place, (node_path(point.task), *in_first_round(point.request).split(":"))
        elif point.kind is PointKind.STEP:
            steps[point.task, point.service].append(point)
    # A file or a SQLite row has no point of its own, so the next one stands in.
    for each in baseline.effects:
        if each.is_final_content and (each.task, each.service) not in at_the_wire:
            after = "exit:run" if each.task == OUTSIDE else f"returned:{each.task}"
            yield after, (node_path(each.task), each.service)
    tables: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for each in baseline.commits:
        tables[each.task, each.service].append(each.path)
    for (task, service), own in steps.items():
        # Where a transaction writes several tables, which one is whose is not known.
        written = (
            tables[task, service] if len(tables[task, service]) == len(own) else [""] * len(own)
        )
        for table, following in zip(written, own[1:], strict=False):
            yield following.place, (node_path(task), service, COMMIT, table)


def _risk_of(runs: _Runs, request: Sequence[str], scenario: Scenario) -> Risk:
    """`runs` has all that one node wrote to one service."""
    if any(each.is_final_content for run in runs for each in run):
        rows = [[each for each in run if each.method == ROW] for run in runs]
        # A plain INSERT leaves it to the database to make up an id, which differs in each run.
        return Risk.UNPROTECTED if _differ(rows) else Risk.UNSTEADY
    own = [[each for each in run if _is_named(each, *request)] for run in runs]
    attempts = [each for run in own for each in run]
    if not all(_may_be_repeated(each, scenario) for each in attempts):
        return Risk.UNPROTECTED
    return Risk.UNSTEADY if _differ(own) or not attempts else Risk.STEADY


def _is_named(attempt: Attempt, method: str = "", path: str = "", *_: str) -> bool:
    """In the name of a point, `_` stands for a segment that may be an id."""
    named, segments = path.split("/"), attempt.path.split("/")
    return (quote(attempt.method), len(segments)) == (method, len(named)) and all(
        name in ("_", quote(segment)) for name, segment in zip(named, segments, strict=True)
    )


def _may_be_repeated(attempt: Attempt, scenario: Scenario) -> bool:
    service = scenario.service_named(attempt.service)
    tool = scenario.tools.get(attempt.path[1:]) if attempt.service == TOOL else None
    has_a_key = attempt.key is not None and service.honours_keys
    return has_a_key or attempt.counts_once or (tool or service).delivery == "at-least-once"


def _differ(runs: _Runs) -> bool:
    """Branches race, so the order does not count."""
    first, *others = (sorted(map(_what_was_sent, run)) for run in runs)
    return any(each != first for each in others)


def _what_was_sent(attempt: Attempt) -> str:
    return json.dumps([attempt.key, attempt.path, attempt.digests or attempt.content])
