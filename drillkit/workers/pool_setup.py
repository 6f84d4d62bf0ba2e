"""Sets a pool up on this machine, and clears it away."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.common.errors import SetupError
from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.builtin.instances import Unsatisfied, instance_of
from drillkit.llm.conversation import Json
from drillkit.llm.gateway import Gateway
from drillkit.llm.recording.volatile import SHORTEST_SECRET
from drillkit.llm.sources import Sources
from drillkit.options import Options
from drillkit.ownership.claim import Claim, OwnContainer, open_claim
from drillkit.ownership.names import MEMORY
from drillkit.records.events import Listener
from drillkit.redact import Redactor, secrets_of
from drillkit.redact.encodings import spellings
from drillkit.redact.names import Names
from drillkit.runtimes.base import Image, Runtime, Sandbox
from drillkit.runtimes.process import ProcessRuntime
from drillkit.scenario.schema import Project
from drillkit.services.authority import Authority
from drillkit.services.site import Site
from drillkit.services.stand_ins import StandIns, open_backends
from drillkit.store.folder import CASSETTES
from drillkit.target.probe_folder import unpack_probe
from drillkit.target.target import Target
from drillkit.trial.inspection import Inspection
from drillkit.trial.instances import instances_of
from drillkit.trial.resources import DrillResources
from drillkit.workers.ctrl_c import stopping_at_once
from drillkit.workers.fingerprint import fingerprint
from drillkit.workers.local_pool import LocalPool
from drillkit.workers.slot import Slot
from drillkit.workspace.template import Selection, take_template

_FREE_BYTES_PER_SLOT = 2_000_000_000
_THREADS_PER_PROCESS = 12  # Each container keeps one waiting on the engine, and a kill needs one.


class Placement(NamedTuple):
    """For a pool that runs in a container of its own: which, and what only its caller can know."""

    container: OwnContainer | None = None
    images: Mapping[str, Image] = {}
    secrets: Sequence[str] = ()


_ON_THIS_MACHINE = Placement()


class Equipment(NamedTuple):
    """What a pool is made of."""

    runtime: str
    reason: str
    fingerprint: str
    resources: DrillResources
    slots: list[Slot]

    def pool(self, options: Options) -> LocalPool:
        return LocalPool(*self, options)


@contextlib.asynccontextmanager
async def open_local_pool(
    project: Project, options: Options, redaction_key: bytes, listen: Listener = lambda _: None
) -> AsyncIterator[LocalPool]:
    async with equip(project, options, redaction_key, listen) as equipment:
        yield equipment.pool(options)


@contextlib.asynccontextmanager
async def equip(
    project: Project,
    options: Options,
    redaction_key: bytes,
    listen: Listener = lambda _: None,
    placement: Placement = _ON_THIS_MACHINE,
) -> AsyncIterator[Equipment]:
    scenario, jobs = project.scenario, options.jobs
    secrets = [*placement.secrets] or secrets_of(project)
    redact = Redactor(redaction_key, secrets, {}).text
    inspection = Inspection(options.keep_workspace, listen if options.show_output else None, redact)
    sides = (False, True) if scenario.swap and scenario.swap.changes_build else (False,)
    if options.runtime == "process" and any(scenario.target_for(x).has_image for x in sides):
        hint = ". To run its commands with no image, set target.python" * bool(
            scenario.target.compose
        )
        raise SetupError(f"a target with an image cannot run under --runtime process{hint}")
    with stopping_at_once():  # It may build an image.
        builds = tuple(Target.resolve_all(project, new, placement.images) for new in sides)
    programs = [program for build in builds for program in build.values()]
    for process in builds[0]:
        if len({_has_its_own_files(build[process]) for build in builds}) > 1:
            raise SetupError(
                "of the two builds, only one has its code in an image's working directory"
            )
    async with contextlib.AsyncExitStack() as stack:
        claim = stack.enter_context(open_claim(_fast_storage(jobs), placement.container))
        processes = len(instances_of(scenario.target))
        # Threads may still write to the claim's folder, and some end only with their container.
        threads = stack.enter_context(ThreadPoolExecutor(_THREADS_PER_PROCESS * jobs * processes))
        stack.callback(claim.clear_the_engine)
        asyncio.get_running_loop().set_default_executor(threads)
        sources = await stack.enter_async_context(
            contextlib.aclosing(_sources(project, options, secrets, redact))
        )
        sources.load(scenario)
        resources = DrillResources(
            builds, claim.folder / "template", redaction_key, secrets, sources, inspection
        )
        with stopping_at_once():
            _take_template(resources, claim, options.out.resolve())
            drilled = fingerprint(project, resources.template, programs)
        backends = await stack.enter_async_context(
            open_backends(project, resources.template, claim, made_up)
        )
        runtime, reason, slots = await _SlotOpener(stack, resources, claim, backends).open(options)
        yield Equipment(runtime, reason, drilled, resources, slots)


def made_up(schema: Json, seed: str) -> JsonValue:
    """The built-in model's values, for the services, which lie below it."""
    try:
        return instance_of(schema, Chooser(seed), is_late=True)
    except Unsatisfied:
        raise ValueError("no value could be made up for its schema") from None


def _has_its_own_files(program: Target) -> bool:
    return bool(program.image and program.image.workdir)


def _take_template(resources: DrillResources, claim: Claim, out: Path) -> None:
    """Where a system has both, a file of an image outranks one of the scenario's folder."""
    programs = resources.programs
    if images := [each.image for each in programs if each.image and each.image.workdir]:
        from drillkit.runtimes.image_files import copy_workdirs  # slow to import

        copy_workdirs(images, resources.template, claim.name)
    if not all(map(_has_its_own_files, programs)):
        take_template(Selection.of(resources.project), resources.template, [claim.folder, out])


def _sources(
    project: Project, options: Options, secrets: list[str], redact: Callable[[str], str]
) -> Sources:
    offline = "the drill runs with --offline" if options.offline else None
    if options.scheduler:
        offline = "a Dask cluster only replays cassettes, which a local drill records"
    # An answer is recorded with placeholders for these, so that it can be given again as it was.
    spelled = [x for each in secrets if len(each) >= SHORTEST_SECRET for x in spellings(each)]
    return Sources(project.folder, options.out / CASSETTES, spelled, offline, redact=redact)


def _fast_storage(jobs: int) -> Path | None:
    """Memory spares a checkpointer its waits for the disk, and SIGKILL loses nothing on either."""
    if "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK):
        return None
    disk = os.statvfs(MEMORY)
    is_large = disk.f_bavail * disk.f_frsize > (jobs + 1) * _FREE_BYTES_PER_SLOT
    return MEMORY if is_large and not disk.f_flag & os.ST_NOEXEC else None


class _SlotOpener:
    """Sets up the slots."""

    def __init__(
        self,
        stack: contextlib.AsyncExitStack,
        resources: DrillResources,
        claim: Claim,
        backends: dict[str, object],
    ) -> None:
        self._stack, self._resources, self._claim, self._backends = (
            stack,
            resources,
            claim,
            backends,
        )
        self._scenario, self._authority = resources.project.scenario, Authority()
        self._probe_folder = unpack_probe(claim.folder / "probe", self._authority.certificate)

    async def open(self, options: Options) -> tuple[str, str, list[Slot]]:
        """The best runtime's name, why it is that one, and its slots."""
        resources, wanted, jobs, reason = self._resources, options.runtime, options.jobs, "as asked"
        has_image = any(each.image for each in resources.programs)
        if wanted != "process":
            try:
                from drillkit.runtimes.container import DockerRuntime  # slow to import
                from drillkit.runtimes.sharing import open_to_all

                if has_image:
                    open_to_all(resources.template)
                paths = [path for each in resources.programs for path in each.host_paths]
                volumes = self._scenario.target.volumes
                docker = DockerRuntime(self._claim, self._probe_folder, paths, has_image, volumes)
                slots = await self._open_slots(docker, jobs)
            except SetupError as error:
                if has_image:
                    raise
                if wanted == "docker":
                    raise SetupError(f"{error}. Use --runtime process to do without.") from None
                if not resources.has_probe:
                    raise SetupError(
                        f"{error}. With no probe, only Docker keeps the target from real services; "
                        "to drill it unsealed, pass --runtime process."
                    ) from None
                reason = str(error)
            else:
                reason = "an engine answered" if wanted == "auto" else reason
                if len(slots) < jobs:
                    reason += f", with networks for only {len(slots)} of {jobs} jobs"
                return docker.name, reason, slots
        process = ProcessRuntime(self._probe_folder)
        return process.name, reason, await self._open_slots(process, jobs)

    async def _open_slots(self, runtime: Runtime, jobs: int) -> list[Slot]:
        stacks = [contextlib.AsyncExitStack() for _ in range(jobs)]

        @self._stack.push_async_callback
        async def close_side_by_side() -> None:
            # What cannot be cleared away must not cost the drill its verdict.
            await asyncio.gather(*(each.aclose() for each in stacks), return_exceptions=True)

        async def open_sandbox(number: int) -> tuple[Path, Sandbox]:
            (folder := self._claim.folder / f"{runtime.name}-{number}").mkdir()
            return folder, await stacks[number].enter_async_context(runtime.sandbox(folder))

        slots, refusals = [], []
        sandboxes = await asyncio.gather(*map(open_sandbox, range(jobs)), return_exceptions=True)
        for opened, own in zip(sandboxes, stacks, strict=True):
            try:
                if isinstance(opened, BaseException):
                    raise opened
                slots.append(await self._open_slot(*opened, own))
            except SetupError as refusal:
                # An engine has addresses for about 30 networks. With fewer, fewer jobs will do.
                refusals.append(refusal)
        if not slots:
            raise refusals[0]
        return slots

    async def _open_slot(
        self, folder: Path, sandbox: Sandbox, own: contextlib.AsyncExitStack
    ) -> Slot:
        conceal = Names(self._resources.secrets).as_ids
        site = Site(sandbox.host, sandbox.network, self._authority, self._backends, conceal)
        own.callback(site.close)
        gateway = Gateway(self._scenario, self._resources.sources, site)
        slot = Slot(self._resources, folder, sandbox, StandIns(self._scenario, site, gateway))
        own.push_async_callback(slot.aclose)
        await slot.start()
        return slot
