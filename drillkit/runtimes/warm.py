"""Lives as forks of parents that have the libraries imported. Works in any room.

A parent is itself started like a life of the room, so in Docker it has a container of its own.
A fork inherits its parent's hash seed, environment and command line, so each gets its own parent.
"""

import asyncio
import contextlib
import functools
import io
import json
import os
import uuid
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from drillkit.records.errors import SetupError
from drillkit.runtimes.base import Launch, Room, RunningLife
from drillkit.runtimes.kept import KeptLife, Line


class CannotFork(Exception):
    """Lives must run cold. The message says why."""


class Forks:
    def __init__(self, room: Room, folder: Path) -> None:
        """`folder` is the room's, as drillkit sees it."""
        self._room, self._folder = room, folder
        self._parents: dict[tuple[str, ...], _Parent] = {}
        self._held: dict[tuple[str, ...], _Parent] = {}
        self._stacks: list[contextlib.AsyncExitStack] = []

    def is_ready_for(self, launch: Launch) -> bool:
        return _kind(launch) in self._parents

    async def hold(self, launch: Launch) -> None:
        """Start a parent's interpreter, which touches nothing until it is prepared."""
        if _kind(launch) in self._held:
            return
        name = f"parent-{uuid.uuid4().hex}"
        here = self._folder / name
        here.mkdir()
        self._stacks.append(stack := contextlib.AsyncExitStack())
        parent = self._held[_kind(launch)] = stack.enter_context(contextlib.closing(_Parent(here)))
        await parent.listen()
        env = {**launch.env, "DRILLKIT_PARENT": str(self._room.folder / name)}
        own = replace(launch, env=env, stdout=here / "stdout", stderr=here / "stderr")
        parent.watch(await stack.enter_async_context(self._room.start(own)))

    async def prepare(self, launch: Launch, steps: list[JsonValue], limit_seconds: float) -> None:
        await self.hold(launch)
        parent = self._held.pop(_kind(launch))
        (parent.folder / "steps.json").write_text(json.dumps(steps))
        parent.line.order(cwd=launch.cwd, scratch=self._room.scratch)
        try:
            hazard = (await asyncio.wait_for(parent.line.reply(), limit_seconds))["hazard"]
        except (TimeoutError, SetupError):
            hazard = "its libraries do not load without it"
        if hazard:
            raise CannotFork(hazard)
        self._parents[_kind(launch)] = parent

    @contextlib.asynccontextmanager
    async def start(self, launch: Launch) -> AsyncIterator[RunningLife]:
        parent = self._parents[_kind(launch)]
        if parent.is_busy:  # Two lives at once, of a target that pins its hash seed.
            async with self._room.start(launch) as cold:
                yield cold
            return
        outputs = []
        for path in (launch.stdout, launch.stderr):
            path.touch()
            outputs.append(self._room.folder / path.relative_to(self._folder))
        life = KeptLife(parent.line, lambda: parent.process.host, outputs, cwd=launch.cwd)
        parent.is_busy = True
        try:
            yield life
        finally:
            parent.is_busy = False
            await life.kill()
            await life.wait()

    async def aclose(self) -> None:
        await asyncio.gather(*(stack.aclose() for stack in self._stacks), return_exceptions=True)


def _kind(launch: Launch) -> tuple[str, ...]:
    return json.dumps([launch.image, dict(launch.env)], sort_keys=True), *launch.argv


class _Parent:
    def __init__(self, folder: Path) -> None:
        self.folder, self.is_busy = folder, False
        orders, self._replies = (_pipe(folder / name) for name in ("orders", "replies"))
        self.line = Line(functools.partial(os.write, orders), asyncio.StreamReader())
        self._closers: list[Any] = [lambda: os.close(orders)]

    async def listen(self) -> None:
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(self.line.replies),
            io.FileIO(self._replies),
        )
        self._closers.append(transport.close)

    def watch(self, process: RunningLife) -> None:
        self.process = process
        exited = asyncio.ensure_future(process.wait())
        exited.add_done_callback(self._note_exit)
        self._closers.append(exited.cancel)

    def close(self) -> None:
        for close in self._closers:
            close()

    def _note_exit(self, exited: asyncio.Future[int]) -> None:
        if not exited.cancelled():
            exited.exception()  # Whatever went wrong shows in `reply`.
        self.line.replies.feed_eof()


def _pipe(path: Path) -> int:
    """Open at both ends, so that opening never waits, and the other side sees drillkit go."""
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)
