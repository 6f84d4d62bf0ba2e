"""The interface that every runtime offers."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Protocol


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    env: Mapping[str, str]
    cwd: PurePath
    stdout: Path
    stderr: Path
    """Output files, in the room's folder. They are whole once the life's context has ended."""
    image: str | None = None
    """None for the caller's environment."""


class RunningLife(Protocol):
    async def wait(self) -> int:
        """The exit status, or minus the signal's number."""

    async def kill(self) -> None:
        """SIGKILL the life and all that it started, from outside."""


class Room(Protocol):
    """A place for one life at a time, with a folder and a network of its own."""

    host: str
    """The address on which stand-ins listen."""
    network: str
    """The addresses from which its lives connect."""
    folder: PurePath
    """The room's folder, as a life sees it."""
    probe_folder: PurePath
    scratch: tuple[str, ...]
    """Folders that each new life of this room finds empty."""

    def start(self, launch: Launch) -> AbstractAsyncContextManager[RunningLife]:
        """Nothing of the life is left when the context ends."""


class Runtime(Protocol):
    name: str

    def room(self, folder: Path) -> AbstractAsyncContextManager[Room]: ...
