"""Tools whose work the drill cannot see."""

from collections import Counter

from drillkit.records.history import Disposition, History, ToolRun

_WRITES = (Disposition.APPLIED, Disposition.REPLAYED, Disposition.COMMITTED)


def unobserved(baseline: History) -> set[str]:
    """The tools that ran, and of which no call had an effect."""
    calls = [call for call in baseline.last.tools if call.ended]
    return {x.name for x in calls} - {x.name for x in calls if _has_effect(x, baseline)}


def repeated_unobserved(trial: History, baseline: History) -> tuple[str, ...]:
    again = _finished(trial) - _finished(baseline)
    return tuple(sorted(again.keys() & unobserved(baseline))) if again else ()


def _finished(history: History) -> Counter[str]:
    return Counter(call.name for life in history.lives for call in life.tools if call.ended)


def _has_effect(call: ToolRun, history: History) -> bool:
    return any(
        each.disposition in _WRITES
        and each.task == call.task
        and (call.started <= each.at <= (call.ended or 0) or not each.at)  # A file has no time.
        for each in history.attempts
    )
