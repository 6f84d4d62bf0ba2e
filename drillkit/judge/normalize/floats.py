"""Evens out the last bits of floats, which the order of a sum decides."""

import bisect
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

# Only a float with that many digits can carry such an error, so no amount is ever rounded.
_LONG = re.compile(r"(?<![\w.])(?=[\d.]{15})\d+\.\d+(?:e-\d+)?(?![\w]|\.\d)")
_SAME = 1e-12
_ROUND_DIGITS, _ROUND = 13, 2e-14


def is_inexact(number: float) -> bool:
    return bool(_LONG.search(repr(number)))


@dataclass(frozen=True)
class Floats:
    known: tuple[float, ...] = ()
    """The long ones of a baseline, sorted."""

    @classmethod
    def learn(cls, texts: Iterable[str]) -> "Floats":
        known: list[float] = []
        for number in sorted(
            {float(x) for text in texts if "." in text for x in _LONG.findall(text)}
        ):
            if not (known and math.isclose(number, known[-1], rel_tol=_SAME)):
                known.append(number)
        return cls(tuple(known))

    def __or__(self, other: "Floats") -> "Floats":
        return Floats.learn(map(repr, (*self.known, *other.known)))

    def evened(self, text: str) -> str:
        return _LONG.sub(lambda x: repr(self._even(float(x[0]))), text) if "." in text else text

    def _even(self, number: float) -> float:
        at = bisect.bisect(self.known, number)
        near = (x for x in self.known[max(0, at - 1) : at + 1])
        number = next((x for x in near if math.isclose(x, number, rel_tol=_SAME)), number)
        rounded = float(f"{number:.{_ROUND_DIGITS}g}")
        return rounded if math.isclose(rounded, number, rel_tol=_ROUND) else number
