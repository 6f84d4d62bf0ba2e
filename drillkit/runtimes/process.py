"""Lives as process groups on this machine."""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import AsyncIterator
from pathlib import Path, PurePath

from drillkit.records.errors import SetupError
from drillkit.runtimes.base import Launch, Room, RunningLife


class ProcessRuntime:
    name = "process"

    def __init__(self, probe_folder: Path) -> None:
        self._probe_folder = probe_folder

    @contextlib.asynccontextmanager
    async def room(self, folder: Path) -> AsyncIterator[Room]:
        with socket.socket() as reservation:
            yield _ProcessRoom(folder, self._probe_folder, reservation)


class _ProcessRoom:
    host = "127.0.0.1"
    network = "127.0.0.0/8"
    scratch: tuple[str, ...] = ()
    volumes: tuple[Path, ...] = ()

    def __init__(
        self, folder: PurePath, probe_folder: PurePath, reservation: socket.socket
    ) -> None:
        self.folder, self.probe_folder, self._reservation = folder, probe_folder, reservation

    def address_for_server(self, port: int) -> tuple[str, int]:
        # Bound but not listening, it keeps the port from others and lets the server have it.
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("", 0))
        return self.host, self._reservation.getsockname()[1]

    async def reclaim(self) -> None:
        """Lives run as drillkit's own user."""

    @contextlib.asynccontextmanager
    async def start(self, launch: Launch) -> AsyncIterator[RunningLife]:
        with launch.stdout.open("wb") as stdout, launch.stderr.open("wb") as stderr:
            try:
                process = await asyncio.create_subprocess_exec(
                    *launch.argv,
                    env=launch.env,
                    cwd=launch.cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise SetupError(f"cannot start {launch.argv[0]}: {error.strerror}") from None
        life = _ProcessLife(process)
        try:
            yield life
        finally:
            await life.kill()
            await life.wait()


class _ProcessLife:
    host = _ProcessRoom.host

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process

    async def wait(self) -> int:
        return await self._process.wait()

    async def kill(self) -> None:
        self._signal_all(signal.SIGKILL)

    async def terminate(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self._process.terminate()

    async def freeze(self) -> None:
        self._signal_all(signal.SIGSTOP)

    async def thaw(self) -> None:
        self._signal_all(signal.SIGCONT)

    def _signal_all(self, number: int) -> None:
        # macOS answers PermissionError for a group of zombies.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)
