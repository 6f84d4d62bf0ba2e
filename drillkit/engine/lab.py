"""The benches of a drill on this machine: sets them up, shares trials out, and clears away."""

import asyncio
import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import drillkit
from drillkit.engine.bench import Bench, Kit, Preload
from drillkit.engine.dispatch import Dispatcher
from drillkit.engine.options import Options
from drillkit.engine.runner import Spending
from drillkit.engine.scrub import Scrubber, secrets_of
from drillkit.engine.target import Target
from drillkit.engine.workspace import take_template
from drillkit.records.errors import SetupError
from drillkit.records.history import History, Trial
from drillkit.runtimes.base import Runtime
from drillkit.runtimes.process import ProcessRuntime
from drillkit.runtimes.warm import CannotFork
from drillkit.scenario.schema import Project
from drillkit.store.folder import CASSETTES
from drillkit.world.models.sources import Sources
from drillkit.world.site import Site
from drillkit.world.world import World

_MEMORY = Path("/dev/shm")
_FREE_BYTES_PER_BENCH = 2_000_000_000
_THREADS_PER_BENCH = 12  # Each container keeps one waiting on the engine, and a kill needs another.


class Lab:
    def __init__(self, runtime: str, reason: str, kit: Kit, benches: list[Bench]) -> None:
        self.runtime, self.reason, self._kit = runtime, reason, kit
        # With a second trial waiting at each bench, none stands idle while the first is judged.
        self.capacity = 2 * len(benches)
        self.cold_because = None if sys.platform == "linux" else "forking is safe only on Linux"
        self._dispatcher = Dispatcher(benches)
        self._preloads: dict[int, Preload] = {}
        self._surveying = asyncio.Lock()

    @property
    def spending(self) -> Spending:
        return Spending(self._kit.sources.upstream_calls, self._kit.sources.recorded)

    async def run(self, trial: Trial, limit_seconds: float, cold: bool) -> History:
        builds = {self._kit.build_of(trial, life) for life in range(len(trial.hash_seeds))}
        for build in () if cold else sorted(builds):
            async with self._surveying:
                if build not in self._preloads and not self.cold_because:
                    history = await self._survey(trial, build, limit_seconds)
                    if history.trial == trial:
                        return history
        preloads = {} if cold or self.cold_because else self._preloads
        with self._dispatcher.bench_for(trial.hash_seeds[-1] if preloads else None) as bench:
            try:
                history = await bench.run(trial, limit_seconds, preloads)
            except CannotFork as reason:
                self.cold_because = str(reason)
                history = await bench.run(trial, limit_seconds, {})
        self._dispatcher.trial_seconds = sum(life.seconds for life in history.lives)
        return history

    async def _survey(self, trial: Trial, build: int, limit_seconds: float) -> History:
        baseline = trial.model_copy(update={"kills": (), "swap": "alone" if build else None})
        with self._dispatcher.bench_for(None) as bench:
            history, found = await bench.survey(baseline, limit_seconds)
        # A parent takes about as long as a cold life does to come to its graph.
        life = history.last
        ready = life.tasks[0].started if life.tasks else life.ended
        self._dispatcher.parent_seconds = ready - life.started
        if isinstance(found, str):
            self.cold_because = found
        else:
            self._preloads[build] = found
        return history


@contextlib.asynccontextmanager
async def open_lab(project: Project, options: Options, redaction_key: bytes) -> AsyncIterator[Lab]:
    scenario, jobs = project.scenario, options.jobs
    sides = (False, True) if scenario.swap and scenario.swap.changes_build else (False,)
    builds = tuple(Target.resolve(project, new) for new in sides)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS_PER_BENCH * jobs))
    async with contextlib.AsyncExitStack() as stack:
        sources = await stack.enter_async_context(
            contextlib.aclosing(_sources(project, options, redaction_key))
        )
        sources.load(scenario)
        temporary = tempfile.TemporaryDirectory(prefix="drillkit-", dir=_fast_storage(jobs))
        root = Path(stack.enter_context(temporary)).resolve()
        kit = Kit(builds, root / "template", redaction_key, sources)
        take_template(project.folder, kit.template, [root, options.out.resolve()])
        yield await _in_the_best_runtime(stack, kit, root, options)


async def _in_the_best_runtime(
    stack: contextlib.AsyncExitStack, kit: Kit, root: Path, options: Options
) -> Lab:
    wanted, jobs, reason = options.runtime, options.jobs, "as asked"
    probe_folder = _unpack_probe(root / "probe")
    images = [build.spec.image for build in kit.builds if build.spec.image]
    if wanted == "process" and images:
        raise SetupError(f"the image {images[0]} cannot run under --runtime process")
    if wanted != "process":
        try:
            from drillkit.runtimes.container import DockerRuntime  # slow to import

            paths = [path for build in kit.builds for path in build.host_paths]
            docker = DockerRuntime(probe_folder, paths, images)
            benches = await _open_benches(stack, docker, kit, root, jobs)
        except SetupError as error:
            if images:
                raise
            if wanted == "docker":
                raise SetupError(f"{error}. Use --runtime process to do without.") from None
            reason = str(error)
        else:
            reason = "an engine answered" if wanted == "auto" else reason
            if len(benches) < jobs:
                reason += f", with networks for only {len(benches)} of {jobs} jobs"
            return Lab(docker.name, reason, kit, benches)
    process = ProcessRuntime(probe_folder)
    return Lab(process.name, reason, kit, await _open_benches(stack, process, kit, root, jobs))


def _sources(project: Project, options: Options, redaction_key: bytes) -> Sources:
    secrets = secrets_of(project.scenario)
    offline = "the drill runs with --offline" if options.offline else None
    if options.scheduler:
        offline = "a Dask cluster only replays cassettes, which a local drill records"
    scrub = Scrubber(redaction_key, secrets, {}).text
    return Sources(project.folder, options.out / CASSETTES, secrets, offline, scrub=scrub)


def _fast_storage(jobs: int) -> Path | None:
    """Memory spares a checkpointer its waits for the disk, and SIGKILL loses nothing on either."""
    if "TMPDIR" in os.environ or not os.access(_MEMORY, os.W_OK):
        return None
    room = os.statvfs(_MEMORY)
    roomy = room.f_bavail * room.f_frsize > (jobs + 1) * _FREE_BYTES_PER_BENCH
    return _MEMORY if roomy and not room.f_flag & os.ST_NOEXEC else None


def _unpack_probe(folder: Path) -> Path:
    """Only the probe goes on the target's path, not drillkit or its libraries."""
    source = Path(drillkit.__file__).with_name("probe")
    shutil.copytree(source, folder / "drillkit_probe")
    shutil.move(folder / "drillkit_probe" / "sitecustomize.py", folder)
    return folder


async def _open_benches(
    stack: contextlib.AsyncExitStack, runtime: Runtime, kit: Kit, root: Path, jobs: int
) -> list[Bench]:
    async def open_bench(number: int, own: contextlib.AsyncExitStack) -> Bench:
        folder = root / f"{runtime.name}-{number}"
        folder.mkdir()
        room = await own.enter_async_context(runtime.room(folder))
        site = own.enter_context(contextlib.closing(Site(room.host, room.network)))
        bench = Bench(kit, folder, room, World(kit.builds[0].project.scenario, kit.sources, site))
        own.push_async_callback(bench.aclose)
        await bench.start()
        return bench

    stacks = [contextlib.AsyncExitStack() for _ in range(jobs)]

    @stack.push_async_callback
    async def close_side_by_side() -> None:
        # What cannot be cleared away must not cost the drill its verdict.
        await asyncio.gather(*(each.aclose() for each in stacks), return_exceptions=True)

    benches = [await open_bench(0, stacks[0])]
    # An engine has addresses for about 30 networks. Where they run out, fewer jobs will do.
    with contextlib.suppress(SetupError):
        for number in range(1, jobs):
            benches.append(await open_bench(number, stacks[number]))
    return benches
