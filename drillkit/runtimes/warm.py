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
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from drillkit.records.base import Record
from drillkit.runtimes.base import Launch, RunningLife, Sandbox
from drillkit.runtimes.deadline import wait_for_first
from drillkit.runtimes.supervised import Line, SupervisedLife, SupervisorDied

_PARENTS_OF_A_PROCESS = 12  # For one input: three hash seeds, two commands and two builds.

Preload = list[list[Any]]
"""What a parent imports, and the variables that it sets in between, as a cold run did."""


class CannotFork(Exception):
    """Lives must run cold. The message says why."""


class UnsafeImport(CannotFork):
    """Forks would do without the library that is at fault."""


class LeftOut(Record):
    """What a parent must not import."""

    culprits: Mapping[str, str] = {}
    """What each of these modules does when it is imported."""
    modules: frozenset[str] = frozenset()
    """Those, and all that cannot be imported without them."""


class Forks:
    def __init__(self, sandbox: Sandbox, folder: Path, processes: int = 1) -> None:
        """`folder` is the sandbox's, as drillkit sees it."""
        self._sandbox, self._folder = sandbox, folder
        self._most_parents = _PARENTS_OF_A_PROCESS * processes
        self._parents: dict[tuple[str, ...], _Parent] = {}
        self._held: dict[tuple[str, ...], _Parent] = {}
        self._started: list[_Parent] = []

    def is_ready_for(self, launch: Launch) -> bool:
        if parent := self._parents.pop(kind_of(launch), None):
            self._parents[kind_of(launch)] = parent  # The one that was used last is ended last.
        return bool(parent)

    def loaded_files(self) -> set[str]:
        """Of the modules in its parents."""
        files = (each.folder / "loaded.json" for each in self._parents.values())
        return {name for file in files for name in json.loads(file.read_bytes())}

    async def hold(self, launch: Launch) -> None:
        """Start a parent's interpreter, which touches nothing until it is told to import."""
        if kind_of(launch) not in self._held:
            self._held[kind_of(launch)] = await self._new_parent(launch)

    async def import_ahead(self, launch: Launch, steps: Preload, limit_seconds: float) -> None:
        """On a guess at how its steps will begin."""
        with contextlib.suppress(CannotFork):
            async with self._importer(launch, steps) as parent:
                await parent.follow(steps, limit_seconds, is_all=False)
            self._held[kind_of(launch)] = parent

    async def prepare(self, launch: Launch, steps: Preload, limit_seconds: float) -> None:
        async with self._importer(launch, steps) as parent:
            if hazard := (await parent.follow(steps, limit_seconds))["hazard"]:
                raise UnsafeImport(f"a library {hazard} when it is imported")
        self._parents[kind_of(launch)] = parent
        if len(self._parents) > self._most_parents:
            await self._parents.pop(next(iter(self._parents))).aclose()

    async def scout(self, launch: Launch, steps: Preload, limit_seconds: float) -> LeftOut:
        """Finds out which of the steps make forks unsafe."""
        async with contextlib.aclosing(await self._new_parent(launch)) as parent:
            await parent.follow(steps, limit_seconds, scouts=True)
            return LeftOut.model_validate_json((parent.folder / "findings.json").read_bytes())

    @contextlib.asynccontextmanager
    async def _importer(self, launch: Launch, steps: Preload) -> AsyncIterator["_Parent"]:
        """A parent that has taken no step but the first of these. It ends if the block fails."""
        parent = self._held.pop(kind_of(launch), None)
        if parent and parent.steps != steps[: len(parent.steps)]:
            await parent.aclose()
            parent = None
        parent = parent or await self._new_parent(launch)
        try:
            yield parent
        except BaseException:
            await parent.aclose()
            raise

    async def _new_parent(self, launch: Launch) -> "_Parent":
        name = f"parent-{uuid.uuid4().hex}"
        here = self._folder / name
        here.mkdir()
        self._started.append(parent := _Parent(here))
        env = {**launch.env, "DRILLKIT_PARENT": str(self._sandbox.folder / name)}
        own = replace(launch, env=env, stdout=here / "stdout", stderr=here / "stderr")
        await parent.start(self._sandbox, own)
        return parent

    @contextlib.asynccontextmanager
    async def start(self, launch: Launch) -> AsyncIterator[RunningLife]:
        parent = self._parents.get(kind_of(launch))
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


def kind_of(launch: Launch) -> tuple[str, ...]:
    """Launches of one kind share a parent."""
    return json.dumps([launch.image, dict(launch.env)], sort_keys=True), *launch.argv


class _Parent:
    def __init__(self, folder: Path) -> None:
        self.folder, self.is_busy = folder, False
        self.steps: Preload = []
        """Those that it has taken."""
        self._stack = contextlib.AsyncExitStack()

    async def start(self, sandbox: Sandbox, launch: Launch) -> None:
        stack, self._place = self._stack, {"cwd": launch.cwd, "scratch": sandbox.scratch}
        orders, replies = (_pipe(self.folder / name) for name in ("orders", "replies"))
        stack.callback(os.close, orders)
        self.line = Line(functools.partial(os.write, orders), asyncio.StreamReader())
        self._transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(self.line.replies), io.FileIO(replies)
        )
        stack.callback(self._transport.close)
        self.process = await stack.enter_async_context(sandbox.start(launch))
        exited = asyncio.ensure_future(self.process.wait())
        exited.add_done_callback(self._note_exit)
        stack.callback(exited.cancel)

    async def follow(
        self, steps: Preload, limit_seconds: float, is_all: bool = True, scouts: bool = False
    ) -> dict[str, Any]:
        (self.folder / "steps.json").write_text(json.dumps(steps[len(self.steps) :]))
        self.steps = steps
        self.line.order(is_all=is_all, scouts=scouts, **self._place)
        reply = asyncio.ensure_future(self.line.reply())
        try:
            await wait_for_first([reply], limit_seconds)
            with contextlib.suppress(SupervisorDied):
                if reply.done():
                    return reply.result()
        finally:
            reply.cancel()
        raise CannotFork("its libraries do not load without it")

    async def aclose(self) -> None:
        await self._stack.aclose()

    def _note_exit(self, exited: asyncio.Future[int]) -> None:
        if not exited.cancelled() and isinstance(error := exited.exception(), Exception):
            self.line.replies.set_exception(error)
        self._transport.close()  # This ends the replies, although more may be on their way.


def _pipe(path: Path) -> int:
    """Open at both ends, so that opening never waits, and the other side sees drillkit go."""
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)
