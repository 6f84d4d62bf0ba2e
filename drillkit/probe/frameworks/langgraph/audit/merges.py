"""Tries the writes of parallel tasks in other orders, to see what their reducer really does."""

import contextlib
import copy
import itertools
import json
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ....plain import SET, plain
from .gauge import preview

_MOST_ORDERS = 24
_MOST_ALONE = 24


class Merge:
    """Keeps copies, so that the reducer can be tried once the run no longer depends on it."""

    def __init__(self, channel: Any, writes: Sequence[list[Any]]) -> None:
        """`channel` has not yet taken `writes`, of which there is a list for each task."""
        self._channel, self._writes = _twin(channel), copy.deepcopy(list(writes))
        self._merged: Any = None

    def made(self, channel: Any) -> None:
        self._merged = _value(channel)

    def trial(self, field: str) -> dict[str, object]:
        orders = _orders(len(self._writes))
        results = [self._apply(order) for order in orders]
        is_rebuilt = results[0] == self._merged and self._apply(orders[0]) == self._merged
        other = next((each for each in results if each != results[0]), results[0])
        is_overwritten = any(_overwrites(each) for values in self._writes for each in values)
        return {
            "orders": len(orders),
            "is_rebuilt": is_rebuilt,
            "fits": self._policies(orders, results) if is_rebuilt and not is_overwritten else [],
            "is_overwritten": is_overwritten,
            "shown": {field: [preview(each, 0) for each in (results[0], other)]},
        }

    def _policies(self, orders: list[tuple[int, ...]], results: list[Any]) -> list[str]:
        before = self._apply(())
        few = {*range(len(self._writes))[:_MOST_ALONE], *(x[at] for x in orders for at in (0, -1))}
        alone = {index: self._apply((index,)) for index in few}

        def wins(end: int) -> bool:
            for order, result in zip(orders, results, strict=True):
                ranked = [alone[x] for x in (order[::-1] if end else order) if x in alone]
                if not _is_won(result, before, ranked):
                    return False
            return True

        checks = {
            "order-free": all(each == results[0] for each in results),
            "append": all(_holds(x, before, y) for x in results for y in alone.values()),
            "last-wins": wins(-1),
            "first-wins": wins(0),
        }
        return [policy for policy, fits in checks.items() if fits]

    def _apply(self, order: Sequence[int]) -> Any:
        channel = _twin(self._channel)
        try:
            if order:
                channel.update([each for x in order for each in copy.deepcopy(self._writes[x])])
        except Exception as error:
            return f"(raises {type(error).__name__})"
        return _value(channel)


def _overwrites(write: Any) -> bool:
    return type(write).__name__ == "Overwrite" or (type(write) is dict and "__overwrite__" in write)


def _twin(channel: Any) -> Any:
    """A reducer may change its first argument."""
    twin = channel.copy()
    for name in ("value", "values"):
        with contextlib.suppress(AttributeError):
            if type(held := getattr(twin, name)) is not object:  # LangGraph's mark for "empty"
                setattr(twin, name, copy.deepcopy(held))
    return twin


def _value(channel: Any) -> Any:
    """Sums of floats differ in their last digits from one order to the next."""
    text = json.dumps(plain(channel.get()) if channel.is_available() else None)
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.10g}"))


def _orders(count: int) -> list[tuple[int, ...]]:
    """The recorded order comes first."""
    if count <= 4:
        return list(itertools.permutations(range(count)))
    recorded, dice = tuple(range(count)), random.Random(count)
    shuffles = min(_MOST_ORDERS - 2, 2000 // count)
    return [
        recorded,
        recorded[::-1],
        *(tuple(dice.sample(recorded, count)) for _ in range(shuffles)),
    ]


def _holds(result: Any, before: Any, alone: Any) -> bool:
    """Whether all that one write would have added by itself is in the result."""
    if isinstance(result, dict) and isinstance(alone, dict):
        old = before if isinstance(before, dict) else {}
        return all(
            x in result and (y == old.get(x) or y == result[x] or _holds(result[x], old.get(x), y))
            for x, y in alone.items()
        )
    if isinstance(result, list) and isinstance(alone, list):
        return not _counted(alone) - _counted(result)
    if isinstance(result, str) and isinstance(alone, str):
        old_text = before if isinstance(before, str) else ""
        return alone.removeprefix(old_text).removesuffix(old_text) in result
    return False


def _counted(items: list[Any]) -> Counter[str]:
    return Counter(json.dumps(each, sort_keys=True) for each in items)


def _is_won(result: Any, before: Any, ranked: list[Any]) -> bool:
    """Whether the first of `ranked` that changes anything decides; in a mapping, key by key."""
    if result == next((each for each in ranked if each != before), before) or result == ranked[0]:
        return True
    if not (isinstance(result, dict) and SET not in result):
        return False
    old = before if isinstance(before, dict) else {}
    rivals = {key: [x[key] for x in ranked if isinstance(x, dict) and key in x] for key in result}
    return all(_is_won(result[x], old.get(x), values) for x, values in rivals.items() if values)
