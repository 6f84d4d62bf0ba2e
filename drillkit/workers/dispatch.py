"""Which slot gets a trial.

Each hash seed costs a slot one more parent, and a parent costs as much as many short trials. So
a slot keeps to the seeds that it has, until trials wait longer for it than a parent would take.
"""

import contextlib
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, TypeVar

B = TypeVar("B", bound=Hashable)

# In a long drill even a short wait adds up, so the price of a parent falls as trials go by.
_TRIALS_TO_HALVE_THE_PRICE = 100


class Dispatcher(Generic[B]):
    def __init__(self, slots: Sequence[B]) -> None:
        self._loads = dict.fromkeys(slots, 0)
        self._seeds: dict[B, set[int]] = {slot: set() for slot in slots}
        self._trials = 0
        self.parent_seconds = 0.0
        self.trial_seconds = 0.0

    @contextlib.contextmanager
    def slot_for(self, seed: int | None) -> Iterator[B]:
        """`seed` is that of a forked trial's last life, and None for a cold trial."""
        slot = min(self._loads, key=lambda each: (self._delay(each, seed), self._loads[each]))
        if seed is not None:
            self._seeds[slot].add(seed)
        self._loads[slot] += 1
        self._trials += 1
        try:
            yield slot
        finally:
            self._loads[slot] -= 1

    def _delay(self, slot: B, seed: int | None) -> float:
        has = self._seeds[slot]
        needs_parent = bool(has) and seed is not None and seed not in has
        price = self.parent_seconds / (1 + self._trials / _TRIALS_TO_HALVE_THE_PRICE)
        return self._loads[slot] * self.trial_seconds + needs_parent * price
