"""Opens a session on this machine or on a cluster, and clears it away after the work."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from typing import TypeVar

from drillkit.engine.lab_setup import open_lab
from drillkit.engine.options import Options
from drillkit.engine.runner import Runner
from drillkit.engine.scrub import Outlet
from drillkit.engine.session import Session
from drillkit.engine.stopping import stopping_in_order
from drillkit.records.errors import SetupError
from drillkit.records.events import DrillStarted, Listener
from drillkit.runtimes.extras import how_to_add
from drillkit.scenario.schema import Project

T = TypeVar("T")


def in_session(
    project: Project, options: Options, listen: Listener, work: Callable[[Session], Awaitable[T]]
) -> T:
    started, key = datetime.now(UTC), secrets.token_bytes(32)
    outlet = Outlet(project, key)

    async def main() -> T:
        async with _open_runner(project, options, key) as runner:
            session = Session(project, options, runner, listen, outlet, started)
            session.folder.create()
            runtime = outlet.conclusion(f"{runner.runtime} ({runner.reason})")
            listen(DrillStarted(project.scenario.name, session.command, options.seed, runtime))
            return await work(session)

    async def stoppably() -> T:
        with stopping_in_order():
            return await main()

    with outlet.errors():
        return outlet.conclusion(asyncio.run(stoppably()))


def _open_runner(
    project: Project, options: Options, key: bytes
) -> AbstractAsyncContextManager[Runner]:
    if not options.scheduler:
        return open_lab(project, options, key)
    try:
        from drillkit.engine.cluster import open_cluster
    except ModuleNotFoundError:
        raise SetupError(f"--scheduler needs {how_to_add('dask')}") from None
    return open_cluster(project, options, key)
