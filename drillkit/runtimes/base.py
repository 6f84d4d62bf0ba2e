"""The interface that every runtime offers."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Protocol

INSTALLED = frozenset({".git", ".venv", "venv", "node_modules", "site-packages"})
"""Folders of an image that stay in it, and get a link in the workspace."""


Echo = Callable[[str, bytes], None]
"""Takes "stdout" or "stderr", and what has just come there."""


@dataclass(frozen=True)
class Image:
    id: str
    entrypoint: tuple[str, ...]
    command: tuple[str, ...]
    workdir: PurePath | None
    """None where it has none, or an empty one."""
    import_path: tuple[str, ...]
    user_base: PurePath
    """Where `pip install --user` put its packages."""
    lineage: str
    """A digest that it shares with the other builds of this image for this project."""

    def below_workdir(self, word: str) -> PurePath | None:
        """For a path that is copied into the workspace, where."""
        if not (self.workdir and PurePath(word).is_relative_to(self.workdir)):
            return None
        below = PurePath(word).relative_to(self.workdir)
        return below if INSTALLED.isdisjoint(below.parts) else None


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    env: Mapping[str, str]
    cwd: PurePath
    stdout: Path
    stderr: Path
    """Output files, in the sandbox's folder. They are whole once the life's context has ended."""
    image: str | None = None
    """None for the caller's environment."""
    echo: Echo | None = None
    lineage: str = ""
    """Its image's."""


class RunningLife(Protocol):
    @property
    def host(self) -> str:
        """The address at which drillkit reaches it."""

    @property
    def group(self) -> int | None:
        """Its process group as its supervisor knows it, if it has one."""

    async def wait(self) -> int:
        """The exit status, or minus the signal's number."""

    async def kill(self) -> None:
        """SIGKILL the life and all that it started, from outside."""

    async def kill_child(self, pid: int) -> None:
        """SIGKILL one process that it has started, from outside. `pid` is as the life knows it."""

    async def terminate(self) -> None:
        """SIGTERM its first process alone, as a container engine does."""

    async def freeze(self) -> None:
        """Stop all of it where it is."""

    async def thaw(self) -> None: ...


class Sandbox(Protocol):
    """A place for one trial at a time, with a folder and a network of its own."""

    host: str
    """The address on which stand-ins listen."""
    network: str
    """The addresses from which its lives connect."""
    folder: PurePath
    """The sandbox's folder, as a life sees it."""
    probe_folder: PurePath
    scratch: tuple[str, ...]
    """Folders that each new life of this sandbox finds empty."""
    volumes: tuple[Path, ...]
    """The folders behind an image's volumes."""

    def address_for_server(self, port: int) -> tuple[str, int]:
        """Where its lives can listen, in place of this port."""

    async def reclaim(self) -> dict[int, int]:
        """Make the sandbox's files drillkit's to read and remove, whichever user wrote them.

        Returns by inode the modes that this changed. Each such file gets the sticky bit, which
        means nothing for a file, and goes if a later life sets its mode.
        """

    def start(self, launch: Launch) -> AbstractAsyncContextManager[RunningLife]:
        """Nothing of the life is left when the context ends."""


class Runtime(Protocol):
    name: str

    def sandbox(self, folder: Path) -> AbstractAsyncContextManager[Sandbox]: ...
