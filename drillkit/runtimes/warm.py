"""Lives as forks of parents that have the libraries imported. Works in any sandbox.

A parent is itself started like a life of the sandbox, so in Docker it has a container of its own.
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

from pydantic import JsonValue

from drillkit.runtimes.base import Launch, RunningLife, Sandbox
from drillkit.runtimes.supervised import Line, SupervisedLife, SupervisorDied

_PARENTS_OF_A_PROCESS = 12  # For one input: three hash seeds, two commands and two builds.


class CannotFork(Exception):
    """Lives must run cold. The message says why."""


class Forks:
    def __init__(self, sandbox: Sandbox, folder: Path, processes: int = 1) -> None:
        """`folder` is the sandbox's, as drillkit sees it."""
        self._sandbox, self._folder = sandbox, folder
        self._most_parents = _PARENTS_OF_A_PROCESS * processes
        self._parents: dict[tuple[str, ...], _Parent] = {}
        self._held: dict[tuple[str, ...], _Parent] = {}
        self._started: list[_Parent] = []

    def is_ready_for(self, launch: Launch) -> bool:
        if parent := self._parents.pop(_kind(launch), None):
            self._parents[_kind(launch)] = parent  # The one that was used last is ended last.
        return bool(parent)

    async def hold(self, launch: Launch) -> None:
        """Start a parent's interpreter, which touches nothing until it is prepared."""
        if _kind(launch) in self._held:
            return
        name = f"parent-{uuid.uuid4().hex}"
        here = self._folder / name
        here.mkdir()
        parent = self._held[_kind(launch)] = _Parent(here)
        self._started.append(parent)
        env = {**launch.env, "DRILLKIT_PARENT": str(self._sandbox.folder / name)}
        own = replace(launch, env=env, stdout=here / "stdout", stderr=here / "stderr")
        await parent.start(self._sandbox, own)

    async def prepare(self, launch: Launch, steps: list[JsonValue], limit_seconds: float) -> None:
        if len(self._parents) >= self._most_parents:
            await self._parents.pop(next(iter(self._parents))).aclose()
        await self.hold(launch)
        parent = self._held.pop(_kind(launch))
        (parent.folder / "steps.json").write_text(json.dumps(steps))
        parent.line.order(cwd=launch.cwd, scratch=self._sandbox.scratch)
        try:
            hazard = (await asyncio.wait_for(parent.line.reply(), limit_seconds))["hazard"]
        except (TimeoutError, SupervisorDied):
            hazard = "its libraries do not load without it"
        if hazard:
            raise CannotFork(hazard)
        self._parents[_kind(launch)] = parent

    @contextlib.asynccontextmanager
    async def start(self, launch: Launch) -> AsyncIterator[RunningLife]:
        parent = self._parents.get(_kind(launch))
        # It was ended while a late resume waited; or two lives have the same pinned hash seed.
        if not parent or parent.is_busy:
            async with self._sandbox.start(launch) as cold:
                yield cold
            return
        outputs = []
        for path in (launch.stdout, launch.stderr):
            path.touch()
            outputs.append(self._sandbox.folder / path.relative_to(self._folder))
        life = SupervisedLife(
            parent.line, lambda: parent.process.host, outputs, launch.echo, cwd=launch.cwd
        )
        parent.is_busy = True
        try:
            yield life
        finally:
            parent.is_busy = False
            await life.kill()
            try:
                await life.wait()
            except SupervisorDied:
                # Its sandbox may know better why, as when Docker has stopped.
                await parent.aclose()
                raise

    async def aclose(self) -> None:
        await asyncio.gather(*(each.aclose() for each in self._started), return_exceptions=True)


def _kind(launch: Launch) -> tuple[str, ...]:
    return json.dumps([launch.image, dict(launch.env)], sort_keys=True), *launch.argv


class _Parent:
    def __init__(self, folder: Path) -> None:
        self.folder, self.is_busy = folder, False
        self._stack = contextlib.AsyncExitStack()

    async def start(self, sandbox: Sandbox, launch: Launch) -> None:
        stack = self._stack
        orders, replies = (_pipe(self.folder / name) for name in ("orders", "replies"))
        stack.callback(os.close, orders)
        self.line = Line(functools.partial(os.write, orders), asyncio.StreamReader())
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(self.line.replies), io.FileIO(replies)
        )
        stack.callback(transport.close)
        self.process = await stack.enter_async_context(sandbox.start(launch))
        exited = asyncio.ensure_future(self.process.wait())
        exited.add_done_callback(self._note_exit)
        stack.callback(exited.cancel)

    async def aclose(self) -> None:
        await self._stack.aclose()

    def _note_exit(self, exited: asyncio.Future[int]) -> None:
        if not exited.cancelled() and isinstance(error := exited.exception(), Exception):
            self.line.replies.set_exception(error)
        else:
            self.line.replies.feed_eof()


def _pipe(path: Path) -> int:
    """Open at both ends, so that opening never waits, and the other side sees drillkit go."""
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)
