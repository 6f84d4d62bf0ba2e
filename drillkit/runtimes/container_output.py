"""What a container prints, taken as it comes.

The engine's log would not do: it holds both streams together, so much of one drives out the other.
"""

import asyncio
import contextlib
import threading
from typing import Any

from docker.models.containers import Container
from docker.utils.socket import STDERR, STDOUT, frames_iter

from drillkit.common.limits import MAX_OUTPUT_BYTES
from drillkit.runtimes.base import Launch
from drillkit.runtimes.engine import ask_engine, engine_errors

_NAMES = {STDOUT: "stdout", STDERR: "stderr"}


class ContainerOutput:
    """Keeps the end of each stream."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self._loop = launch, asyncio.get_running_loop()
        self._kept = {number: bytearray() for number in _NAMES}
        self._failure: OSError | None = None
        self._has_ended = asyncio.Event()

    async def attach(self, container: Container) -> None:
        """Before it starts. In a thread, so that a busy event loop does not hold the life up."""
        wanted = {"stdout": 1, "stderr": 1, "stream": 1}
        connection = await ask_engine(container.attach_socket, params=wanted)
        threading.Thread(target=self._read, args=[connection], daemon=True).start()

    async def save(self) -> None:
        """Once it has stopped."""
        await self._has_ended.wait()
        if self._failure:
            with engine_errors():
                raise self._failure
        self._launch.stdout.write_bytes(self._kept[STDOUT])
        self._launch.stderr.write_bytes(self._kept[STDERR])

    def _read(self, connection: Any) -> None:
        try:
            frames = frames_iter(connection, tty=False)  # type: ignore[no-untyped-call]
            for number, more in frames:
                if (kept := self._kept.get(number)) is not None:
                    kept += more
                    del kept[:-MAX_OUTPUT_BYTES]
                    if self._launch.echo:
                        self._in_the_loop(self._launch.echo, _NAMES[number], more)
        except OSError as error:
            self._failure = error
        finally:
            self._in_the_loop(self._has_ended.set)
            connection._response.close()  # The library leaves that to the garbage collector.

    def _in_the_loop(self, *call: Any) -> None:
        with contextlib.suppress(RuntimeError):  # That of a drill which was stopped has closed.
            self._loop.call_soon_threadsafe(*call)
