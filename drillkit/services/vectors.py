"""An embedding as something that can be compared, and read in a finding."""

import functools
import hashlib
import itertools
import math
from collections.abc import Sequence

_SHORT = _DIRECTIONS = 8
_STEPS = 10


def described(vector: Sequence[float]) -> str:
    """A model's last digits depend on what else was in the batch, so they do not count.

    Rounding each of a thousand numbers would still tip one of them over. A long vector is told
    by its length, and by how far it reaches in a few fixed directions.
    """
    if len(vector) <= _SHORT:
        return "[" + ", ".join(f"{round(each, 6) + 0:.5g}" for each in vector) + "]"
    length, total = math.hypot(*vector), sum(vector)
    reaches = (2 * sum(itertools.compress(vector, x)) - total for x in _directions(len(vector)))
    steps = " ".join(f"{round(_STEPS * each / (length or 1)):+d}" for each in reaches)
    return f"{len(vector)} numbers, of length {length:.3g}, towards {steps}"


@functools.cache
def _directions(dimensions: int) -> list[list[bool]]:
    """Each has +1 or -1 for each dimension, the same on any machine."""
    seeds = (hashlib.shake_128(bytes([number])) for number in range(_DIRECTIONS))
    return [[byte > 127 for byte in seed.digest(dimensions)] for seed in seeds]
