"""Sets a lab up on this machine, and clears it away."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from drillkit.engine.bench import Bench
from drillkit.engine.fingerprint import fingerprint
from drillkit.engine.kit import Kit
from drillkit.engine.lab import Lab
from drillkit.engine.options import Options
from drillkit.engine.probe_folder import unpack_probe
from drillkit.engine.scrub import Scrubber, secrets_of
from drillkit.engine.scrub.encodings import spellings
from drillkit.engine.scrub.names import Names
from drillkit.engine.stopping import stopping_at_once
from drillkit.engine.target import Target
from drillkit.engine.template import Selection, take_template
from drillkit.ownership.claim import Claim, open_claim
from drillkit.ownership.names import MEMORY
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
from drillkit.world.models.volatile import SHORTEST_SECRET
from drillkit.world.site import Site
from drillkit.world.world import World

_FREE_BYTES_PER_BENCH = 2_000_000_000
_THREADS_PER_BENCH = 12  # Each container keeps one waiting on the engine, and a kill needs another.


@contextlib.asynccontextmanager
async def open_lab(project: Project, options: Options, redaction_key: bytes) -> AsyncIterator[Lab]:
    scenario, jobs, secrets = project.scenario, options.jobs, secrets_of(project)
    sides = (False, True) if scenario.swap and scenario.swap.changes_build else (False,)
    if options.runtime == "process" and any(scenario.target_for(x).has_image for x in sides):
        raise SetupError("a target with an image cannot run under --runtime process")
    with stopping_at_once():  # It may build an image.
        builds = tuple(Target.resolve(project, new) for new in sides)
    if len({bool(build.image and build.image.workdir) for build in builds}) > 1:
        raise SetupError("of the two builds, only one has its code in an image's working directory")
    async with contextlib.AsyncExitStack() as stack:
        claim = stack.enter_context(open_claim(_fast_storage(jobs)))
        # Threads may still write to the claim's folder, and some end only with their container.
        threads = stack.enter_context(ThreadPoolExecutor(_THREADS_PER_BENCH * jobs))
        stack.callback(claim.clear_the_engine)
        asyncio.get_running_loop().set_default_executor(threads)
        sources = await stack.enter_async_context(
            contextlib.aclosing(_sources(project, options, redaction_key, secrets))
        )
        sources.load(scenario)
        kit = Kit(builds, claim.folder / "template", redaction_key, secrets, sources)
        with stopping_at_once():
            _take_template(kit, skip=[claim.folder, options.out.resolve()])
            drilled = fingerprint(project, kit.template, builds)
        backends = await stack.enter_async_context(open_backends(project, kit.template, claim))
        runtime, reason, benches = await _Fitter(stack, kit, claim, backends).fit(options)
        yield Lab(runtime, reason, drilled, kit, benches, hash_seeds(options.seed))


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
    # An answer is recorded with placeholders for these, so that it can be given again as it was.
    spelled = [x for each in secrets if len(each) >= SHORTEST_SECRET for x in spellings(each)]
    return Sources(project.folder, options.out / CASSETTES, spelled, offline, scrub=scrub)


def _fast_storage(jobs: int) -> Path | None:
    """Memory spares a checkpointer its waits for the disk, and SIGKILL loses nothing on either."""
    if "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK):
        return None
    room = os.statvfs(MEMORY)
    roomy = room.f_bavail * room.f_frsize > (jobs + 1) * _FREE_BYTES_PER_BENCH
    return MEMORY if roomy and not room.f_flag & os.ST_NOEXEC else None


class _Fitter:
    """Sets up the benches."""

    def __init__(
        self, stack: contextlib.AsyncExitStack, kit: Kit, claim: Claim, backends: dict[str, object]
    ) -> None:
        self._stack, self._kit, self._claim, self._backends = stack, kit, claim, backends
        self._scenario, self._authority = kit.project.scenario, Authority()
        certificate = self._authority.certificate if needs_tls(self._scenario) else None
        self._probe_folder = unpack_probe(claim.folder / "probe", certificate)

    async def fit(self, options: Options) -> tuple[str, str, list[Bench]]:
        """The best runtime's name, why it is that one, and its benches."""
        kit, wanted, jobs, reason = self._kit, options.runtime, options.jobs, "as asked"
        has_image = any(build.image for build in kit.builds)
        if wanted != "process":
            try:
                from drillkit.runtimes.container import DockerRuntime  # slow to import
                from drillkit.runtimes.sharing import open_to_all

                if has_image:
                    open_to_all(kit.template)
                paths = [path for build in kit.builds for path in build.host_paths]
                volumes = self._scenario.target.volumes
                docker = DockerRuntime(self._claim, self._probe_folder, paths, has_image, volumes)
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
                return docker.name, reason, benches
        process = ProcessRuntime(self._probe_folder)
        return process.name, reason, await self._open_benches(process, jobs)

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
        folder = self._claim.folder / f"{runtime.name}-{number}"
        folder.mkdir()
        room = await own.enter_async_context(runtime.room(folder))
        conceal = Names(self._kit.secrets).as_ids
        site = Site(room.host, room.network, self._authority, self._backends, conceal)
        own.callback(site.close)
        bench = Bench(self._kit, folder, room, World(self._scenario, self._kit.sources, site))
        own.push_async_callback(bench.aclose)
        await bench.start()
        return bench
