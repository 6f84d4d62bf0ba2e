"""The choices of a model that is not real: the same for the same question and variant."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

VARIANTS_PER_DRAW = 1000

T = TypeVar("T")


@dataclass(frozen=True)
class Chooser:
    seed: str
    draw: int = 0
    offset: int = 0

    @classmethod
    def of(cls, model_name: str, gist: str, variant: int) -> "Chooser":
        return cls(f"{model_name}/{gist}", *divmod(variant, VARIANTS_PER_DRAW))

    def at(self, place: object) -> "Chooser":
        """An independent chooser for one part of the answer."""
        return replace(self, seed=f"{self.seed}/{place}")

    def shifted(self, offset: int) -> "Chooser":
        return replace(self, offset=self.offset + offset)

    def order(self, options: Sequence[T], plain: Sequence[T] = ()) -> list[T]:
        """Each option once, the chosen one first. The offset moves the choice on.

        The first draw starts from one of `plain`, if there are any. A repeat adds weight.
        """
        if not options:
            return []
        pool = plain if plain and not self.draw else options
        seed = f"{self.seed}#{self.draw}".encode(errors="backslashreplace")
        drawn = pool[int.from_bytes(hashlib.sha256(seed).digest()) % len(pool)]
        distinct = {repr(option): option for option in options}
        start = (list(distinct).index(repr(drawn)) + self.offset) % len(distinct)
        values = list(distinct.values())
        return values[start:] + values[:start]

    def pick(self, options: Sequence[T], plain: Sequence[T] = ()) -> T:
        return self.order(options, plain)[0]
