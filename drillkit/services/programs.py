"""A server program behind a stand-in. It ends with its block, and also if drillkit is killed."""

import asyncio
import contextlib
import os
import shutil
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from drillkit.common.errors import SetupError
from drillkit.common.wording import status
from drillkit.runtimes.base import Launch, RunningLife
from drillkit.runtimes.deadline import wait_for_first
from drillkit.runtimes.process import start_supervised

_START_SECONDS = 60
_RETRY_SECONDS = 0.02
_KEPT_BYTES = 2000


class Needed(NamedTuple):
    name: str
    how: str
    """To get it."""

    def require(self, title: str) -> str:
        """Returns its path."""
        if not (path := shutil.which(self.name)):
            raise SetupError(f"{title} needs {self.name}, which is not on the PATH; {self.how}")
        return path


class Program:
    def __init__(self, title: str, life: RunningLife, output: bytearray) -> None:
        self._title, self._output = title, output
        self.exited = asyncio.ensure_future(life.wait())

    @property
    def output(self) -> str:
        """The end of both streams, so far."""
        return self._output.decode(errors="replace").strip()

    def failure(self, words: str) -> SetupError:
        """`words` follow its title."""
        return SetupError(f"{self._title} {words}" + f":\n{self.output}" * bool(self.output))

    def check(self) -> None:
        """Raises SetupError, with its output, if it has ended."""
        if self.exited.done():
            raise self.failure(status(self.exited.result()))

    async def until(
        self, is_ready: Callable[[], Awaitable[object]], seconds: float = _START_SECONDS
    ) -> None:
        """Asks again after a false answer or an OSError. Raises SetupError if it ends first."""

        async def ask() -> None:
            while True:
                with contextlib.suppress(OSError):
                    if await is_ready():
                        return
                await asyncio.sleep(_RETRY_SECONDS)

        asking = asyncio.create_task(ask())
        try:
            await wait_for_first([asking, self.exited], seconds, lambda: False)
            self.check()
            if not asking.done():
                raise self.failure(f"was not ready after {seconds:g} s")
            asking.result()
        finally:
            asking.cancel()


@contextlib.asynccontextmanager
async def run_program(
    title: str,
    argv: Sequence[str],
    folder: Path,
    how_to_get_it: str,
    env: Mapping[str, str] | None = None,
) -> AsyncIterator[Program]:
    """`folder` is its home, such as `Backing.new_folder()`. It gets no variable but PATH of the
    caller's, so no credentials and no proxy."""
    path = Needed(argv[0], how_to_get_it).require(title)
    output = bytearray()

    def keep(stream: str, more: bytes) -> None:
        output.extend(more)
        del output[:-_KEPT_BYTES]

    own = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder), "TMPDIR": str(folder)}
    nowhere = Path(os.devnull)
    command = [os.path.abspath(path), *argv[1:]]
    launch = Launch(command, {**own, **(env or {})}, folder, nowhere, nowhere, echo=keep)
    async with start_supervised(launch) as life:
        program = Program(title, life, output)
        try:
            yield program
        finally:
            program.exited.cancel()


@contextlib.contextmanager
def reserved_port() -> Iterator[int]:
    """On loopback, for a server that sets SO_REUSEADDR. No other program is given it meanwhile."""
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        yield reservation.getsockname()[1]
