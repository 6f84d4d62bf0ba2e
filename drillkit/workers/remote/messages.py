"""What the caller and its runner tell each other.

Orders are pickled, since both sides have the same source. Replies are lines of JSON, so that the
caller runs nothing that comes from an engine.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, TypeAdapter

from drillkit.llm.recording.cassette import Recording
from drillkit.options import Options
from drillkit.records.base import Record
from drillkit.records.events import LifePrinted, LifeStarted
from drillkit.records.history import History, Trial
from drillkit.runtimes.base import Image
from drillkit.runtimes.warm import LeftOut
from drillkit.scenario.schema import Project


class Open(NamedTuple):
    """The first order. No other place on the engine has its secrets."""

    project: Project
    options: Options
    redaction_key: bytes
    secrets: list[str]
    variables: Mapping[str, str]
    images: Mapping[str, Image]
    container: str
    drill: str
    """The name on all that it makes."""
    log_level: int


class Run(NamedTuple):
    number: int
    trial: Trial
    limit_seconds: float
    cold: bool


class Opened(Record):
    kind: Literal["opened"] = "opened"
    fingerprint: str
    capacity: int


class Ran(Record):
    kind: Literal["ran"] = "ran"
    number: int
    history: History
    capacity: int
    cold_because: str | None
    left_out: tuple[tuple[int, str, LeftOut], ...]
    """Of the parents, by build and process."""


class Spent(Record):
    kind: Literal["spent"] = "spent"
    upstream_calls: int
    recorded: Mapping[Path, tuple[Recording, ...]]
    """Since the last of these, by cassette."""


class Shown(Record):
    kind: Literal["shown"] = "shown"
    event: LifePrinted | LifeStarted


class Logged(Record):
    kind: Literal["logged"] = "logged"
    level: int
    text: str


class Failed(Record):
    kind: Literal["failed"] = "failed"
    message: str
    number: int | None = None
    """Of the trial. With none, the pool has failed."""


Reply = Annotated[Opened | Ran | Spent | Shown | Logged | Failed, Field(discriminator="kind")]
REPLY: TypeAdapter[Reply] = TypeAdapter(Reply)
