"""Opens a session on this machine or on a cluster, and clears it away after the work."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from typing import TypeVar

from drillkit.drill.session import Session
from drillkit.options import Options
from drillkit.records.errors import SetupError
from drillkit.records.events import DrillStarted, Listener
from drillkit.redact import OutputRedactor
from drillkit.runtimes.extras import how_to_add
from drillkit.scenario.schema import Project
from drillkit.workers.ctrl_c import stopping_in_order
from drillkit.workers.pool_setup import open_local_pool
from drillkit.workers.runner import Runner

T = TypeVar("T")


def in_session(
    project: Project, options: Options, listen: Listener, work: Callable[[Session], Awaitable[T]]
) -> T:
    started, key = datetime.now(UTC), secrets.token_bytes(32)
    redactor = OutputRedactor(project, key)

    async def main() -> T:
        async with _open_runner(project, options, key) as runner:
            session = Session(project, options, runner, listen, redactor, started)
            session.folder.create()
            runtime = redactor.conclusion(f"{runner.runtime} ({runner.reason})")
            listen(DrillStarted(project.scenario.name, session.command, options.seed, runtime))
            return await work(session)

    async def stoppably() -> T:
        with stopping_in_order():
            return await main()

    with redactor.errors():
        return redactor.conclusion(asyncio.run(stoppably()))


def _open_runner(
    project: Project, options: Options, key: bytes
) -> AbstractAsyncContextManager[Runner]:
    if not options.scheduler:
        return open_local_pool(project, options, key)
    try:
        from drillkit.workers.cluster import open_cluster
    except ModuleNotFoundError:
        raise SetupError(f"--scheduler needs {how_to_add('dask')}") from None
    return open_cluster(project, options, key)
