"""All that the judge reads of a history, before it is shaped."""

from collections.abc import Iterator

from pydantic import JsonValue

from drillkit.common.census import LONG, census_of
from drillkit.common.clocks import Clock
from drillkit.judge.normalize.printed import lines_of
from drillkit.records.history import History


def clock_of(history: History) -> Clock:
    return Clock(history.lives[0].started, history.last.ended)


def values_of(history: History) -> Iterator[JsonValue]:
    yield from (history.last.result, history.states)
    yield from (line.content for line in lines_of(history.last))
    for effect in (*history.effects, *history.interim):
        yield from (effect.path, effect.content, effect.metadata, effect.created)
    for call in history.answers:
        yield from (call.text, *(each.arguments for each in call.tool_calls))


def texts_of(history: History) -> set[str]:
    """With its keys and numbers."""
    found: set[str] = set()
    pending = list(values_of(history))
    while pending:
        value = pending.pop()
        if not isinstance(value, (dict, list)):
            if value is not None:
                found.add(str(value))
        elif len(value) >= LONG:
            census = census_of(value)
            found.update(census.texts, census.numbers)
        elif isinstance(value, dict):
            found.update(value)
            pending += value.values()
        else:
            pending += value
    return found
