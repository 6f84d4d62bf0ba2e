"""Where the drills of a watch run: in one event loop, on one pool for as long as that is fit."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any, TypeVar, cast

from drillkit.common.errors import SetupError
from drillkit.drill.opening import Venue
from drillkit.options import Options
from drillkit.records.events import Listener
from drillkit.redact import OutputRedactor
from drillkit.scenario.schema import Project
from drillkit.watch.runner import Asked, WatchingRunner
from drillkit.watch.warm_pool import Unfit, WarmPool
from drillkit.watch.watcher import Watcher
from drillkit.workers.ctrl_c import run_stopping_in_order
from drillkit.workers.pool_setup import equip

T = TypeVar("T")


class Outdated(Exception):
    """A file was saved during the drill, whose verdict would be of code that is gone."""


class WarmVenue(Venue):
    def __init__(self, watcher: Watcher, tell_why_afresh: Callable[[str], None]) -> None:
        super().__init__()
        self._watcher, self._tell_why_afresh = watcher, tell_why_afresh
        self._loop, self._stack = asyncio.Runner(), contextlib.AsyncExitStack()
        self._warm: WarmPool | None = None
        self._earlier: list[Asked] = []
        self._tasks: list[asyncio.Task[Any]] = []

    def run(self, drill: Coroutine[Any, Any, T]) -> T:
        async def until_a_change() -> None:
            self._tasks = [asyncio.create_task(each) for each in (drill, self._watcher.change())]
            try:
                await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                await self._end_tasks()

        self.wait_for(until_a_change)
        drilling, watching = self._tasks
        if not watching.cancelled():
            watching.result()  # which raises what may have gone wrong there
        if drilling.cancelled() or self._watcher.is_outdated():
            raise Outdated
        return cast(T, drilling.result())

    def wait_for(self, work: Callable[[], Awaitable[T]]) -> T:
        try:
            return run_stopping_in_order(self._loop.run, work)
        except asyncio.CancelledError:  # asyncio misses a Ctrl-C that comes just as it starts.
            raise KeyboardInterrupt from None

    @contextlib.asynccontextmanager
    async def open(
        self, project: Project, options: Options, listen: Listener
    ) -> AsyncIterator[WatchingRunner]:
        runner = None
        if self._warm:
            try:
                runner = await self._reuse(self._warm, project, options)
            except Unfit as reason:
                await self.give_up_the_pool(reason)
        is_reused = bool(runner)
        runner = runner or WatchingRunner(await self._set_up(project, options), is_reused=False)
        try:
            yield runner
        except (SetupError, OSError):  # A parent or a container may have died meanwhile.
            runner.stop_running_ahead()
            if is_reused:
                raise Unfit("the drill met an error on what was kept warm") from None
            await self._clear_away()
            raise
        finally:
            runner.stop_running_ahead()
            if any(each.trial.kills for each in runner.asked):
                is_cut_short = self._earlier and self._tasks[0].cancelling()
                self._earlier = self._earlier if is_cut_short else runner.asked

    async def give_up_the_pool(self, reason: Unfit) -> None:
        self._tell_why_afresh(str(reason))
        await self._clear_away()

    def close(self) -> None:
        with contextlib.closing(self._loop):
            while not all(each.done() for each in self._tasks):
                # Where Ctrl-C has struck a task itself, it halts the loop at each task above that.
                with contextlib.suppress(KeyboardInterrupt):
                    self._loop.run(self._end_tasks())
            self.wait_for(self._clear_away)

    async def _reuse(self, warm: WarmPool, project: Project, options: Options) -> WatchingRunner:
        await warm.take_over(project, self._watcher.files)
        runner, resources = WatchingRunner(warm, is_reused=True), warm.equipment.resources
        served = [*project.scenario.models.values(), *project.scenario.embeddings.values()]
        warm.require_the_same_libraries(await self._watcher.follow_platforms(resources.programs))
        # A run that nobody asks for must not cost money.
        if self._earlier and (options.offline or not any(each.upstream for each in served)):
            runner.run_ahead(self._earlier, options.failed_before, options.jobs)
        return runner

    async def _set_up(self, project: Project, options: Options) -> WarmPool:
        await self._clear_away()
        stack, self._earlier = self._stack, []
        stack.enter_context(OutputRedactor(project, self.key).logs())  # Runs outlast their drill.
        roomier = dataclasses.replace(options, jobs=options.jobs + (not options.cold))
        equipment = await stack.enter_async_context(equip(project, roomier, self.key))
        slots = [*equipment.slots]
        spare = slots.pop() if slots[1:] and not options.cold else None
        platforms = await self._watcher.follow_platforms(equipment.resources.programs)
        pool = equipment._replace(slots=slots).pool(options)
        self._warm = WarmPool(equipment, pool, spare, project, self._watcher.files, platforms)
        stack.push_async_callback(self._warm.end_runs)
        return self._warm

    async def _clear_away(self) -> None:
        """To its end, also if the drill is abandoned meanwhile."""
        self._warm, stack, self._stack = None, self._stack, contextlib.AsyncExitStack()
        clearing = asyncio.ensure_future(stack.aclose())
        try:
            await asyncio.shield(clearing)
        finally:
            await asyncio.wait([clearing])

    async def _end_tasks(self) -> None:
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.shield(asyncio.gather(*self._tasks, return_exceptions=True))
