"""Runs trials on a Dask cluster. Each worker gets the target's folder and sets up its own pool."""

import asyncio
import contextlib
import io
import tarfile
import threading
import uuid
from collections.abc import AsyncIterator, Coroutine
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from distributed import Client, KilledWorker, Worker, WorkerPlugin, get_worker

from drillkit.common.errors import SetupError
from drillkit.options import Options
from drillkit.ownership.names import temporary_folder
from drillkit.records.history import History, Trial
from drillkit.scenario.schema import Project
from drillkit.target.import_path import require_imports_sent
from drillkit.workers.fingerprint import fingerprint
from drillkit.workers.forking import Forking
from drillkit.workers.local_pool import LocalPool
from drillkit.workers.pool_setup import open_local_pool
from drillkit.workers.runner import Spending
from drillkit.workers.unpacking import unpack
from drillkit.workspace.template import Selection, take_template

T = TypeVar("T")

CONNECT_SECONDS = 10
_NO_WORKER_SECONDS = 60
_IDLE_SECONDS = 900  # A pool outlives a caller that was killed by no more than this.


class Cluster:
    def __init__(
        self,
        client: Any,
        plugin: "_Pools",
        runtime: str,
        threads: int,
        drilled: str,
        forking: Forking,
    ) -> None:
        self._client, self._plugin, self.fingerprint = client, plugin, drilled
        self.runtime, self.reason = runtime, f"on the Dask cluster at {client.scheduler.address}"
        self.capacity = 2 * threads
        self.forking = forking
        self.spending = Spending(0, {})  # Workers only replay.

    async def run(self, trial: Trial, limit_seconds: float, cold: bool) -> History:
        cold = cold or not self.forking.is_on
        # Dask runs a lost worker's task again elsewhere, and one future gives one result.
        work = self._client.submit(
            _run_trial, self._plugin.name, trial, limit_seconds, cold, pure=False
        )
        history, cold_because = await _result(self._client, work)
        if cold_because:
            self.forking.rule_out(cold_because)
        return History.model_validate_json(history)


@contextlib.asynccontextmanager
async def open_cluster(
    project: Project, options: Options, redaction_key: bytes
) -> AsyncIterator[Cluster]:
    require_imports_sent(project, "the cluster", shares_paths=True)
    files, drilled = _pack(project, options.out.resolve())
    plugin = _Pools(project, files, options, redaction_key)
    async with contextlib.AsyncExitStack() as stack:
        try:
            connecting = Client(
                options.scheduler, asynchronous=True, timeout=CONNECT_SECONDS, set_as_default=False
            )
            client = await stack.enter_async_context(connecting)
        except (OSError, ValueError) as error:
            raise SetupError(
                f"cannot reach a Dask scheduler at {options.scheduler}: {error}"
            ) from None
        try:
            await client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise SetupError(f"the Dask scheduler at {options.scheduler} has no worker") from None
        try:
            await client.register_plugin(plugin)
        except Exception as error:
            advice = "the scheduler and every worker need this version of drillkit"
            raise SetupError(f"the cluster cannot take the drill ({error}); {advice}") from None
        stack.push_async_callback(_unregister, client, plugin.name)
        runtime = await _result(client, client.submit(_runtime, plugin.name, pure=False))
        threads = sum((await client.nthreads()).values())
        yield Cluster(client, plugin, runtime, threads, drilled, Forking(not options.cold))


async def _unregister(client: Any, name: str) -> None:
    with contextlib.suppress(Exception):  # The cluster may be what went wrong.
        await asyncio.wait_for(client.unregister_worker_plugin(name), _NO_WORKER_SECONDS)


async def _result(client: Any, work: Any) -> Any:
    waiting = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([waiting], timeout=CONNECT_SECONDS))[0]:
            await client.wait_for_workers(1, timeout=_NO_WORKER_SECONDS)
        return waiting.result()
    except TimeoutError:
        raise SetupError("the Dask cluster has no worker left") from None
    except (KilledWorker, OSError) as error:
        raise SetupError(f"the Dask cluster failed: {error}") from None
    except asyncio.CancelledError:
        if waiting.done():  # Dask cancels its futures when it loses the scheduler.
            raise SetupError("the Dask scheduler went away") from None
        raise
    finally:
        waiting.cancel()


def _pack(project: Project, skip: Path) -> tuple[bytes, str]:
    """Its files, and its fingerprint."""
    buffer = io.BytesIO()
    with temporary_folder() as root:
        take_template(
            Selection.of(project), template := Path(root, "project"), [Path(root).resolve(), skip]
        )
        with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
            archive.add(template, ".")
        return buffer.getvalue(), fingerprint(project, template)


def _runtime(plugin: str) -> str:
    pools = cast(_Pools, get_worker().plugins[plugin])
    return pools.call(pools.pool()).runtime


def _run_trial(plugin: str, trial: Trial, limit: float, cold: bool) -> tuple[str, str | None]:
    pools = cast(_Pools, get_worker().plugins[plugin])
    return pools.call(pools.run(trial, limit, cold))


class _Pools(WorkerPlugin):
    """On each worker, also one that joins later: a pool, on an event loop of its own."""

    def __init__(
        self, project: Project, files: bytes, options: Options, redaction_key: bytes
    ) -> None:
        self.name = f"drillkit-{uuid.uuid4().hex}"
        self._project, self._files = project, files
        self._options, self._redaction_key = options, redaction_key

    def setup(self, worker: Worker) -> None:
        self._jobs = worker.state.nthreads
        self._pool: LocalPool | None = None
        self._stack = contextlib.AsyncExitStack()
        self._opening = asyncio.Lock()
        self._running: set[asyncio.Task[Any] | None] = set()
        self._idle: asyncio.Task[None] | None = None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    async def teardown(self, worker: Worker) -> None:
        await asyncio.to_thread(self.call, self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def call(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def pool(self) -> LocalPool:
        async with self._opening:
            if self._pool is None:
                root = Path(self._stack.enter_context(temporary_folder())).resolve()
                # Under its own name, by which an import path may lead back into it.
                project = self._project.moved_to(root / self._project.folder.name)
                unpack(io.BytesIO(self._files), project.folder)
                options = replace(self._options, jobs=self._jobs, out=project.folder / self.name)
                self._pool = await self._stack.enter_async_context(
                    open_local_pool(project, options, self._redaction_key)
                )
            return self._pool

    async def run(self, trial: Trial, limit: float, cold: bool) -> tuple[str, str | None]:
        if self._idle:
            self._idle.cancel()
        self._running.add(asyncio.current_task())
        try:
            pool = await self.pool()
            history = await pool.run(trial, limit, cold)
            return history.model_dump_json(), pool.forking.ruled_out_because
        finally:
            self._running.discard(asyncio.current_task())
            if not self._running:
                self._idle = asyncio.create_task(self._close_when_idle())

    async def _close_when_idle(self) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        await asyncio.shield(self._close())

    async def _close(self) -> None:
        running = [task for task in self._running if task]
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        async with self._opening:
            self._pool = None
            await self._stack.aclose()
