"""Sets up the benches of a drill on this machine, and clears them away afterwards."""

import asyncio
import contextlib
import shutil
import tempfile
from collections.abc import AsyncIterator, Collection
from pathlib import Path

import drillkit
from drillkit.engine.bench import Bench, Kit
from drillkit.engine.target import Target
from drillkit.engine.workspace import take_template
from drillkit.records.errors import SetupError
from drillkit.records.history import History, Trial
from drillkit.runtimes.base import Runtime
from drillkit.runtimes.process import ProcessRuntime
from drillkit.world.site import Site
from drillkit.world.world import World


class Lab:
    def __init__(self, runtime: str, reason: str, benches: list[Bench]) -> None:
        self.runtime, self.reason, self.jobs = runtime, reason, len(benches)
        self._free: asyncio.Queue[Bench] = asyncio.Queue()
        for bench in benches:
            self._free.put_nowait(bench)

    async def run(self, trial: Trial, limit_seconds: float) -> History:
        bench = await self._free.get()
        try:
            return await bench.run(trial, limit_seconds)
        finally:
            self._free.put_nowait(bench)


@contextlib.asynccontextmanager
async def open_lab(
    target: Target, wanted: str, jobs: int, redaction_key: bytes, skip: Collection[Path]
) -> AsyncIterator[Lab]:
    """`skip` are folders that stay out of the workspace."""
    async with contextlib.AsyncExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="drillkit-"))).resolve()
        kit = Kit(target, root / "template", redaction_key)
        take_template(target.project.folder, kit.template, [root, *skip])
        probe_folder = _unpack_probe(root / "probe")
        reason = "as asked"
        if wanted != "process":
            try:
                from drillkit.runtimes.container import DockerRuntime  # slow to import

                docker = DockerRuntime(probe_folder, target.host_paths)
                benches = await _open_benches(stack, docker, kit, root, jobs)
            except SetupError as error:
                if wanted == "docker":
                    raise SetupError(f"{error}. Use --runtime process to do without.") from None
                reason = str(error)
            else:
                yield Lab(
                    docker.name, "an engine answered" if wanted == "auto" else reason, benches
                )
                return
        process = ProcessRuntime(probe_folder)
        yield Lab(process.name, reason, await _open_benches(stack, process, kit, root, jobs))


def _unpack_probe(folder: Path) -> Path:
    """Only the probe goes on the target's path, not drillkit or its libraries."""
    source = Path(drillkit.__file__).with_name("probe")
    shutil.copytree(source, folder / "drillkit_probe", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.move(folder / "drillkit_probe" / "sitecustomize.py", folder)
    return folder


async def _open_benches(
    stack: contextlib.AsyncExitStack, runtime: Runtime, kit: Kit, root: Path, jobs: int
) -> list[Bench]:
    benches = []
    for number in range(jobs):
        folder = root / f"{runtime.name}-{number}"
        folder.mkdir()
        room = await stack.enter_async_context(runtime.room(folder))
        site = stack.enter_context(contextlib.closing(Site(room.host, room.network)))
        bench = Bench(kit, folder, room, World(kit.target.project.scenario.services, site))
        await bench.start()
        benches.append(bench)
    return benches
