"""Why damage came about, and how to fix it."""

from typing import NamedTuple

STABLE = "built only from the input or from state that an earlier, stored step wrote"


class Advice(NamedTuple):
    why: str
    fix: str
