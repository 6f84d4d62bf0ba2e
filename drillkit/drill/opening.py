"""Opens a session on this machine or on a cluster, and clears it away after the work."""

import contextlib
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from typing import Any, TypeVar

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.common.wording import count
from drillkit.drill.session import Session
from drillkit.options import Options
from drillkit.records.events import DrillStarted, Event, Listener, PhaseStarted, RunFinished
from drillkit.redact import OutputRedactor
from drillkit.runtimes.extras import how_to_add
from drillkit.scenario.schema import Project
from drillkit.workers.ctrl_c import run_stopping_in_order, run_to_its_end
from drillkit.workers.pool_setup import open_local_pool
from drillkit.workers.runner import Runner

T = TypeVar("T")


class Venue:
    """Where a drill runs. This one has an event loop and a runner for a single drill."""

    def __init__(self) -> None:
        self.key = secrets.token_bytes(32)
        """Secrets are digested under it."""

    def run(self, drill: Coroutine[Any, Any, T]) -> T:
        return run_stopping_in_order(run_to_its_end, lambda: drill)

    def open(
        self, project: Project, options: Options, listen: Listener
    ) -> AbstractAsyncContextManager[Runner]:
        if options.scheduler:
            try:
                from drillkit.workers.cluster import open_cluster
            except ModuleNotFoundError:
                raise SetupError(f"--scheduler needs {how_to_add('dask')}") from None
            return open_cluster(project, options, self.key)
        if because := _why_beside_the_target(project, options):
            from drillkit.workers.remote.pool import open_remote_pool  # Few drills need it.

            return open_remote_pool(project, options, self.key, listen, because)
        return open_local_pool(project, options, self.key, listen)


def _why_beside_the_target(project: Project, options: Options) -> str | None:
    """Left to itself, a drill prefers the caller's own Python to one made from a lock file."""
    targets = project.scenario.targets
    needs_docker = any(each.has_image or not each.has_probe for each in targets)
    if options.runtime == "process" or not (options.runtime == "docker" or needs_docker):
        return None
    from drillkit.runtimes.engine import why_not_local  # slow to import

    # With no engine, the pool says what to do.
    with contextlib.suppress(SetupError):
        return why_not_local()
    return None


def in_session(
    project: Project,
    options: Options,
    listen: Listener,
    work: Callable[[Session], Awaitable[T]],
    venue: Venue | None = None,
) -> T:
    started, venue = datetime.now(UTC), venue or Venue()
    redactor = OutputRedactor(project, venue.key)

    def tell(event: Event) -> None:
        _log(event)
        listen(event)

    async def main() -> T:
        async with venue.open(project, options, tell) as runner:
            session = Session(project, options, runner, tell, redactor, started)
            session.folder.create()
            runtime = redactor.conclusion(f"{runner.runtime} ({runner.reason})")
            tell(DrillStarted(project.scenario.name, session.command, options.seed, runtime))
            return await work(session)

    with redactor.errors(), redactor.logs():
        return redactor.conclusion(venue.run(main()))


def _log(event: Event) -> None:
    match event:
        case DrillStarted(scenario, command, seed, runtime):
            log.info("Drilling %s (%s) with seed %d; runtime %s", scenario, command, seed, runtime)
        case PhaseStarted(title, runs):
            log.info("%s: %s", title, count(runs, "run"))
        case RunFinished(result) if result:
            log.info("%s, %s: %s", result.name, result.title, result.verdict)
