"""What marks a folder as that of a drill which has not finished."""

from datetime import datetime
from typing import Literal

from drillkit.records.base import Record

INTERRUPTED = "interrupted"
"""The code of the doubt in such a drill's results, if it could store any."""


class Progress(Record):
    format: Literal[1] = 1
    owner: str
    """The name of the process that runs it."""
    started: datetime
    seed: int
    runtime: str
    fingerprint: str
    merges: bool = False
