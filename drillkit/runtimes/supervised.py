"""A life as drillkit reaches it through its supervisor, which is `probe/supervisor.py`."""

import asyncio
import json
import signal
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any, NamedTuple

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_OUTPUT_BYTES
from drillkit.runtimes.base import Echo


class SupervisorDied(SetupError):
    pass


class Line(NamedTuple):
    """The pipes to a supervisor."""

    write: Callable[[bytes], object]
    replies: asyncio.StreamReader

    def order(self, **facts: object) -> None:
        message = json.dumps(facts, default=str).encode()
        self.write(len(message).to_bytes(4, "big") + message)

    async def reply(self) -> dict[str, Any]:
        if not (line := await self.replies.readline()):
            raise SupervisorDied(
                "the process that supervises the target's lives has died; "
                "it was killed from outside, or the machine is out of memory"
            )
        facts: dict[str, Any] = json.loads(line)
        if "error" in facts:
            raise SetupError(facts["error"])
        return facts


class SupervisedLife:
    def __init__(
        self,
        line: Line,
        host: Callable[[], str],
        outputs: Iterable[PurePath],
        echo: Echo | None,
        **order: object,
    ) -> None:
        """Starts it. The paths of its `outputs` are as the supervisor sees them."""
        line.order(outputs=list(outputs), kept_bytes=MAX_OUTPUT_BYTES, echoes=bool(echo), **order)
        self.group: int | None = None
        """Its process group, until the supervisor has seen the last of it."""
        self._line, self._host, self._echo = line, host, echo
        self._signalled = asyncio.Event()
        self._ending = asyncio.create_task(self._follow())
        self._ending.add_done_callback(self._note_end)

    @property
    def host(self) -> str:
        return self._host()

    async def wait(self) -> int:
        return await asyncio.shield(self._ending)

    async def kill(self) -> None:
        await self._signal(signal.SIGKILL)

    async def kill_child(self, pid: int) -> None:
        await self._signal(signal.SIGKILL, child=pid)

    async def terminate(self) -> None:
        await self._signal(signal.SIGTERM)

    async def freeze(self) -> None:
        await self._signal(signal.SIGSTOP)

    async def thaw(self) -> None:
        await self._signal(signal.SIGCONT)

    async def _signal(self, number: int, child: int | None = None) -> None:
        if not self._ending.done():
            self._signalled.clear()
            self._line.order(signal=number, child=child)
            await self._signalled.wait()

    async def _follow(self) -> int:
        while "status" not in (facts := await self._line.reply()):
            if "group" in facts:
                self.group = facts["group"]
            elif "printed" in facts and self._echo:
                self._echo(facts["stream"], bytes.fromhex(facts["printed"]))
            else:
                self._signalled.set()
        self.group = None
        return int(facts["status"])

    def _note_end(self, ending: asyncio.Task[int]) -> None:
        if not ending.cancelled():
            ending.exception()  # It is for whoever waits, and nobody need.
        self._signalled.set()
