"""How long a target takes, and how much of a drill that leaves room for."""

from collections.abc import Sequence
from statistics import median_low

from drillkit.judge.explain.reach import Coverage
from drillkit.records.history import History

_SLOW_SECONDS = 1.5
_SEARCH_SECONDS, _LONGEST_SEARCH_SECONDS = 20, 60
_FEWEST_RUNS, _RUNS_FOR_EACH_MISSED = 4, 3
_LONG_ROW = 16
_PATIENCE_SECONDS = 180


def seconds_of(runs: Sequence[History]) -> float:
    """Of one more run. The first does not tell, since warm ones are spared its imports."""
    later = [x for x in runs[1:] if x.last.tasks and not x.last.has_failed]
    seconds = [x.last.ended - (x.last.tasks[0] if x.warm else x.last).started for x in later]
    return median_low(seconds) if seconds[1:] else 0


def runs_to_explore(runs: Sequence[History]) -> int | None:
    """None for a target that is quick enough for the usual search."""
    if (seconds := seconds_of(runs)) < _SLOW_SECONDS:
        return None
    coverage = Coverage(runs[:1])
    missed = sum(len(coverage.of(kind).missed) for kind in ("nodes", "tools"))
    wanted = max(_SEARCH_SECONDS / seconds, _FEWEST_RUNS + _RUNS_FOR_EACH_MISSED * missed)
    return max(_FEWEST_RUNS, round(min(wanted, _LONGEST_SEARCH_SECONDS / seconds)))


def may_reach_more(runs: Sequence[History]) -> bool:
    """What a long row of runs has not reached is likely dead code."""
    if len(runs) < _LONG_ROW:
        return True
    now, before = Coverage(runs), Coverage(runs[:-_LONG_ROW])
    return now.has_missed and any(now.of(x) != before.of(x) for x in ("nodes", "edges", "tools"))


def is_long_to_drill(runs: Sequence[History]) -> bool:
    return seconds_of(runs) * len(runs[0].last.points) > _PATIENCE_SECONDS
