"""How long a target takes, and how much of a drill that leaves room for."""

from drillkit.judge.explain.reach import Coverage
from drillkit.records.history import History

_SLOW_SECONDS = 1.5
_SEARCH_SECONDS = 20
_FEWEST_RUNS, _RUNS_FOR_EACH_MISSED = 4, 3
_PATIENCE_SECONDS = 180


def seconds_of(run: History) -> float:
    """Without its imports, which a warm life is spared."""
    life = run.last
    return life.ended - life.tasks[0].started if life.tasks else 0


def runs_to_explore(first: History) -> int | None:
    """None for a target that is quick enough for the usual search."""
    if (seconds := seconds_of(first)) < _SLOW_SECONDS or not first.answers:
        return None
    coverage = Coverage([first])
    missed = sum(len(coverage.of(kind).missed) for kind in ("nodes", "tools"))
    return max(round(_SEARCH_SECONDS / seconds), _FEWEST_RUNS + _RUNS_FOR_EACH_MISSED * missed)


def is_long_to_drill(first: History) -> bool:
    return seconds_of(first) * len(first.last.points) > _PATIENCE_SECONDS
