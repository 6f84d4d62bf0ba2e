"""Tells whether an index is the work of the embedding model that is about to search it."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

Vector = Sequence[float]

# One model repeats itself to above 0.999. Between models, no more than 0.66 was measured.
_SAME_MODEL = 0.98


class IndexReport(NamedTuple):
    state: Literal["current", "foreign", "mixed"]
    """`mixed` is an index that is half rebuilt."""
    checked: int
    stale: int

    @property
    def is_current(self) -> bool:
        return self.state == "current"


def inspect_index(
    rows: Sequence[tuple[str, Vector | None]],
    embed: Callable[[list[str]], Sequence[Vector]],
    sample: int | None = 32,
) -> IndexReport:
    """Embeds stored texts again, since a label may be wrong and scores look healthy either way.

    `rows` are (text, vector). The sample is evenly spread and has both ends, so it finds any
    rebuild that went through the rows in their order.
    """
    if sample is not None and len(rows) > (sample := max(sample, 2)):
        rows = [rows[step * (len(rows) - 1) // (sample - 1)] for step in range(sample)]
    fresh = embed([text for text, _ in rows]) if rows else []
    stale = sum(not _is_same(old, new) for (_, old), new in zip(rows, fresh, strict=True))
    if not stale:
        return IndexReport("current", len(rows), 0)
    return IndexReport("foreign" if stale == len(rows) else "mixed", len(rows), stale)


def _is_same(old: Vector | None, new: Vector) -> bool:
    if old is None or len(old) != len(new):
        return False
    product = sum(a * b for a, b in zip(old, new, strict=True))
    return product > _SAME_MODEL * math.hypot(*old) * math.hypot(*new)
