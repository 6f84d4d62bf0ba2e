"""Lives as processes on this machine, each under a supervisor."""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path, PurePath

from drillkit.common.errors import SetupError
from drillkit.probe import bytecode
from drillkit.runtimes.base import Launch, RunningLife, Sandbox
from drillkit.runtimes.bytecode import bytecode_folder
from drillkit.runtimes.supervised import Line, SupervisedLife

_SUPERVISOR = Path(__file__).parent.with_name("probe") / "supervisor.py"


class ProcessRuntime:
    name = "process"

    def __init__(self, probe_folder: Path) -> None:
        self._probe_folder, link = probe_folder, probe_folder.with_name(bytecode.FOLDER)
        if (cached := bytecode_folder("")) and not link.is_symlink():
            link.symlink_to(cached)

    @contextlib.asynccontextmanager
    async def sandbox(self, folder: Path) -> AsyncIterator[Sandbox]:
        with contextlib.ExitStack() as reservations:
            yield _ProcessSandbox(folder, self._probe_folder, reservations)


class _ProcessSandbox:
    host = "127.0.0.1"
    network = "127.0.0.0/8"
    scratch: tuple[str, ...] = ()
    volumes: tuple[Path, ...] = ()

    def __init__(
        self, folder: PurePath, probe_folder: PurePath, reservations: contextlib.ExitStack
    ) -> None:
        self.folder, self.probe_folder, self._reservations = folder, probe_folder, reservations

    def address_for_server(self, port: int) -> tuple[str, int]:
        # Bound but not listening, it keeps the port from others and lets the server have it.
        reservation = self._reservations.enter_context(socket.socket())
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("", 0))
        return self.host, reservation.getsockname()[1]

    async def reclaim(self) -> dict[int, int]:
        return {}  # Lives run as drillkit's own user.

    def start(self, launch: Launch) -> contextlib.AbstractAsyncContextManager[RunningLife]:
        return start_supervised(launch)


@contextlib.asynccontextmanager
async def start_supervised(launch: Launch) -> AsyncIterator[RunningLife]:
    supervisor = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-S", _SUPERVISOR),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # What ends drillkit's process group must leave it to clear up.
    )
    assert supervisor.stdin
    assert supervisor.stdout
    life = SupervisedLife(
        Line(supervisor.stdin.write, supervisor.stdout),
        lambda: _ProcessSandbox.host,
        (launch.stdout, launch.stderr),
        launch.echo,
        argv=launch.argv,
        env=dict(launch.env),
        cwd=launch.cwd,
    )
    try:
        yield life
    finally:
        supervisor.stdin.close()
        with contextlib.suppress(SetupError):
            await life.wait()
        if await supervisor.wait() < 0 and life.group:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(life.group, signal.SIGKILL)
