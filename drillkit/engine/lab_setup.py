"""Sets a lab up on this machine, and clears it away."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from drillkit.engine.bench import Bench
from drillkit.engine.kit import Kit
from drillkit.engine.lab import Lab
from drillkit.engine.options import Options
from drillkit.engine.probe_folder import unpack_probe
from drillkit.engine.scrub import Scrubber, secrets_of
from drillkit.engine.target import Target
from drillkit.engine.template import Selection, take_template
from drillkit.plan.trials import hash_seeds
from drillkit.records.errors import SetupError
from drillkit.runtimes.base import Runtime
from drillkit.runtimes.process import ProcessRuntime
from drillkit.scenario.hosts import needs_tls
from drillkit.scenario.schema import Project
from drillkit.store.folder import CASSETTES
from drillkit.world.authority import Authority
from drillkit.world.backends import open_backends
from drillkit.world.models.sources import Sources
from drillkit.world.site import Site
from drillkit.world.world import World

_MEMORY = Path("/dev/shm")
_FREE_BYTES_PER_BENCH = 2_000_000_000
_THREADS_PER_BENCH = 12  # Each container keeps one waiting on the engine, and a kill needs another.


@contextlib.asynccontextmanager
async def open_lab(project: Project, options: Options, redaction_key: bytes) -> AsyncIterator[Lab]:
    scenario, jobs, secrets = project.scenario, options.jobs, secrets_of(project)
    sides = (False, True) if scenario.swap and scenario.swap.changes_build else (False,)
    if options.runtime == "process" and any(scenario.target_for(x).has_image for x in sides):
        raise SetupError("a target with an image cannot run under --runtime process")
    builds = tuple(Target.resolve(project, new) for new in sides)
    if len({bool(build.image and build.image.workdir) for build in builds}) > 1:
        raise SetupError("of the two builds, only one has its code in an image's working directory")
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS_PER_BENCH * jobs))
    async with contextlib.AsyncExitStack() as stack:
        sources = await stack.enter_async_context(
            contextlib.aclosing(_sources(project, options, redaction_key, secrets))
        )
        sources.load(scenario)
        temporary = tempfile.TemporaryDirectory(prefix="drillkit-", dir=_fast_storage(jobs))
        root = Path(stack.enter_context(temporary)).resolve()
        kit = Kit(builds, root / "template", redaction_key, secrets, sources)
        _take_template(kit, skip=[root, options.out.resolve()])
        backends = await stack.enter_async_context(open_backends(project, kit.template))
        yield await _Fitter(stack, kit, root, backends).in_the_best_runtime(options)


def _take_template(kit: Kit, skip: list[Path]) -> None:
    images = [build.image for build in kit.builds if build.image and build.image.workdir]
    if images:
        from drillkit.runtimes.image_files import copy_workdirs  # slow to import

        copy_workdirs(images, kit.template)
    else:
        take_template(Selection.of(kit.project), kit.template, skip)


def _sources(project: Project, options: Options, key: bytes, secrets: list[str]) -> Sources:
    offline = "the drill runs with --offline" if options.offline else None
    if options.scheduler:
        offline = "a Dask cluster only replays cassettes, which a local drill records"
    scrub = Scrubber(key, secrets, {}).text
    return Sources(project.folder, options.out / CASSETTES, secrets, offline, scrub=scrub)


def _fast_storage(jobs: int) -> Path | None:
    """Memory spares a checkpointer its waits for the disk, and SIGKILL loses nothing on either."""
    if "TMPDIR" in os.environ or not os.access(_MEMORY, os.W_OK):
        return None
    room = os.statvfs(_MEMORY)
    roomy = room.f_bavail * room.f_frsize > (jobs + 1) * _FREE_BYTES_PER_BENCH
    return _MEMORY if roomy and not room.f_flag & os.ST_NOEXEC else None


class _Fitter:
    """Sets up the benches."""

    def __init__(
        self, stack: contextlib.AsyncExitStack, kit: Kit, root: Path, backends: dict[str, object]
    ) -> None:
        self._stack, self._kit, self._root, self._backends = stack, kit, root, backends
        self._scenario, self._authority = kit.project.scenario, Authority()
        certificate = self._authority.certificate if needs_tls(self._scenario) else None
        self._probe_folder = unpack_probe(root / "probe", certificate)

    async def in_the_best_runtime(self, options: Options) -> Lab:
        kit, wanted, jobs, reason = self._kit, options.runtime, options.jobs, "as asked"
        has_image, seeds = any(build.image for build in kit.builds), hash_seeds(options.seed)
        if wanted != "process":
            try:
                from drillkit.runtimes.container import DockerRuntime  # slow to import
                from drillkit.runtimes.sharing import open_to_all

                if has_image:
                    open_to_all(kit.template)
                paths = [path for build in kit.builds for path in build.host_paths]
                volumes = self._scenario.target.volumes
                docker = DockerRuntime(self._probe_folder, paths, has_image, volumes)
                benches = await self._open_benches(docker, jobs)
            except SetupError as error:
                if has_image:
                    raise
                if wanted == "docker":
                    raise SetupError(f"{error}. Use --runtime process to do without.") from None
                if not kit.has_probe:
                    raise SetupError(
                        f"{error}. With no probe, only Docker keeps the target from real services; "
                        "to drill it unsealed, pass --runtime process."
                    ) from None
                reason = str(error)
            else:
                reason = "an engine answered" if wanted == "auto" else reason
                if len(benches) < jobs:
                    reason += f", with networks for only {len(benches)} of {jobs} jobs"
                return Lab(docker.name, reason, kit, benches, seeds)
        process = ProcessRuntime(self._probe_folder)
        return Lab(process.name, reason, kit, await self._open_benches(process, jobs), seeds)

    async def _open_benches(self, runtime: Runtime, jobs: int) -> list[Bench]:
        stacks = [contextlib.AsyncExitStack() for _ in range(jobs)]

        @self._stack.push_async_callback
        async def close_side_by_side() -> None:
            # What cannot be cleared away must not cost the drill its verdict.
            await asyncio.gather(*(each.aclose() for each in stacks), return_exceptions=True)

        benches = [await self._open_bench(runtime, 0, stacks[0])]
        # An engine has addresses for about 30 networks. Where they run out, fewer jobs will do.
        with contextlib.suppress(SetupError):
            for number in range(1, jobs):
                benches.append(await self._open_bench(runtime, number, stacks[number]))
        return benches

    async def _open_bench(
        self, runtime: Runtime, number: int, own: contextlib.AsyncExitStack
    ) -> Bench:
        folder = self._root / f"{runtime.name}-{number}"
        folder.mkdir()
        room = await own.enter_async_context(runtime.room(folder))
        site = Site(room.host, room.network, self._authority, self._backends)
        own.callback(site.close)
        bench = Bench(self._kit, folder, room, World(self._scenario, self._kit.sources, site))
        own.push_async_callback(bench.aclose)
        await bench.start()
        return bench
