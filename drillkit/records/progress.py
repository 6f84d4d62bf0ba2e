"""What marks a folder as that of a drill, an audit or a gate which has not finished."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from drillkit.records.base import Record

INTERRUPTED = "interrupted"
"""The code of the doubt in such a drill's results, if it could store any."""


class Recalled(Record):
    """The points that a drill puts first, for what the history says of them."""

    witnesses: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()


class Progress(Record):
    format: Literal[1] = 1
    owner: str
    """The name of the process that runs it."""
    started: datetime
    seed: int
    runtime: str
    fingerprint: str
    merges: bool = False
    is_an_audit: bool = False
    recalled: Recalled | None = None
    """As at its start. The history grows, and another plan would not fit the stored trials."""
    damaged: Mapping[str, float] = {}
    """By title and draw, the trials that have shown damage, and when each such run began."""


class GateProgress(Record):
    format: Literal[1] = 1
    seed: int
    merges: bool
    known: tuple[tuple[str, str], ...] = ()
    """What `--since` excuses. That result may have been the one which this gate replaces."""
    folders: tuple[str, ...] = ()
    """Of the drills that it has begun."""
