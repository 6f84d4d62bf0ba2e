"""What drillkit tells the probe of a life, as a JSON file. Paths are as that life sees them."""

import json
import os
from typing import Any, TypedDict

VARIABLE = "DRILLKIT_PROBE"
"""Names the file."""

TIMEOUT = "-timeout-"
"""Between the hold pipe's name and a port, it names such a file."""


class Aim(TypedDict):
    """The point at which to hold still."""

    place: str
    task: str
    unsaved: bool
    """Saves that run in the background are withheld."""
    lives_on: bool
    """It is let go again, and not killed there."""
    times_out: bool
    """A request's timeout is to pass at once, when a file names its port."""


class ServerAddress(TypedDict):
    """Where a server is to listen, in place of the port that it asks for."""

    asked: int
    host: str
    port: int


class Study(TypedDict):
    """What to observe for an audit, as `Orders` in records/study.py describes it."""

    mode: str
    keep: dict[str, Any]
    before: str


class Frameworks(TypedDict):
    """What the probe needs of every framework before it has loaded any adapter."""

    adapters: dict[str, list[str]]
    """For each adapter, the modules whose import attaches it."""
    packages: list[str]
    checkpointers: list[str]


class Settings(TypedDict):
    journal: str
    """The file that events are appended to."""
    hold_pipe: str
    """Written to on reaching the aim."""
    readings_pipe: str | None
    """Written to when drillkit is to read the watched stores."""
    aim: Aim | None
    life: int
    process: str
    """Its name in a system, which begins the names of its tasks."""
    claims: str
    """How the folders are named by which the copies of one process share out names."""
    is_stopped: bool
    """It need not exit, since drillkit kills it once its work is done."""
    survey: str | None
    """The file in which to list what the life imports."""
    study: Study | None

    frameworks: Frameworks
    effect_tools: list[str]
    stubs: dict[str, dict[str, Any]]
    """The tools whose bodies do not run, each with its `result` if one is given."""
    graph: dict[str, Any] | None
    """What the driver of a `graph:` target is to run."""
    server: ServerAddress | None

    allowed: list[tuple[str, int]]
    proxy: str
    gateway: str
    redirects: list[tuple[str, int, tuple[str, int]]]
    """For each hard-coded host and port, where a connection to it is to go."""
    seal: list[str]
    """The variables that each child gets, also if it is given an environment of its own."""
    authority: str
    """The certificate that signs those of the stand-ins."""

    own_folders: list[str]
    users_folders: list[str]
    """The originals, which it may not write to."""
    code: list[str]
    """The folders whose files are the user's code."""
    workspace: list[str]
    watched: list[str]
    """The folders of `files` services."""
    databases: dict[str, str]
    """The service of each SQLite file."""
    overrules_umask: bool
    migrates_in: list[str]
    marks_steps: bool
    """Each write below `migrates_in` has a point."""


def read_settings() -> Settings:
    with open(os.environ[VARIABLE], encoding="utf-8") as file:
        settings: Settings = json.load(file)
    return settings
