"""The choices of a model that is not real: the same for the same question and variant."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

VARIANTS_PER_DRAW = 1000

T = TypeVar("T")


@dataclass(frozen=True)
class Dice:
    seed: str
    draw: int = 0
    turns: int = 0

    @classmethod
    def of(cls, model_name: str, gist: str, variant: int) -> "Dice":
        return cls(f"{model_name}/{gist}", *divmod(variant, VARIANTS_PER_DRAW))

    def at(self, place: object) -> "Dice":
        """Independent dice for one part of the answer."""
        return replace(self, seed=f"{self.seed}/{place}")

    def turned(self, turns: int) -> "Dice":
        return replace(self, turns=self.turns + turns)

    def order(self, options: Sequence[T], plain: Sequence[T] = ()) -> list[T]:
        """Each option once, the chosen one first. Every turn moves the choice on by one.

        The first draw starts from one of `plain`, if there are any. A repeat adds weight.
        """
        if not options:
            return []
        pool = plain if plain and not self.draw else options
        seed = f"{self.seed}#{self.draw}".encode(errors="backslashreplace")
        rolled = pool[int.from_bytes(hashlib.sha256(seed).digest()) % len(pool)]
        distinct = {repr(option): option for option in options}
        start = (list(distinct).index(repr(rolled)) + self.turns) % len(distinct)
        values = list(distinct.values())
        return values[start:] + values[:start]

    def pick(self, options: Sequence[T], plain: Sequence[T] = ()) -> T:
        return self.order(options, plain)[0]
