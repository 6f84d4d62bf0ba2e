"""Finds any of many texts, in a time that does not grow with their number."""

import itertools
import os
import re
from collections.abc import Iterable

_DEEPEST = 20


def any_of(literals: Iterable[str]) -> re.Pattern[str]:
    """It matches the longest."""
    distinct = sorted(set(literals))
    return re.compile(_tree(distinct, _DEEPEST) if distinct else "(?!)")


def _tree(literals: list[str], depth: int) -> str:
    shared = os.path.commonprefix(literals)  # noqa: RUF071 (they are no paths)
    if len(literals) == 1:
        return re.escape(shared)
    rests = [each[len(shared) :] for each in literals]
    if depth:
        groups = itertools.groupby(filter(None, rests), key=lambda rest: rest[0])
        branches = [_tree(list(group), depth - 1) for _, group in groups] + [""] * ("" in rests)
    else:
        branches = [re.escape(each) for each in sorted(rests, key=len, reverse=True)]
    return f"{re.escape(shared)}(?:{'|'.join(branches)})"
