"""The runner's image: a base with Python, drillkit's libraries, and the target's locked ones.

A target with no image of its own runs in this one too. The engine keeps it for later drills.
"""

import asyncio
import contextlib
import hashlib
import os
import re
import shlex
import sys
from collections.abc import Callable, Collection, Mapping
from importlib.metadata import distribution, entry_points, requires, version
from pathlib import Path
from typing import Any, NamedTuple

import docker
import docker.errors
from docker.models.images import Image
from packaging.requirements import Requirement

from drillkit.common.errors import SetupError
from drillkit.common.wording import last_lines
from drillkit.runtimes.engine import ask_engine, make
from drillkit.scenario.keys.services import KINDS
from drillkit.scenario.schema import Project
from drillkit.workers.remote.archives import put_files
from drillkit.workers.remote.locks import Lock

BASE_VARIABLE = "DRILLKIT_BASE_IMAGE"
TARGET_ENVIRONMENT = Path("/drillkit/environment")
_REPOSITORY = "drillkit-runner"
_SCRATCH = Path("/drillkit/installing")
_ONLY_FOR_REPORTS = ("matplotlib", "pandas")
_OF_AN_INDEX = re.compile(
    r"PIP_(INDEX_URL|EXTRA_INDEX_URL|TRUSTED_HOST)|UV_DEFAULT_INDEX|UV_INDEX(_\w+)?"
    r"|POETRY_HTTP_BASIC_\w+|(?i:(https?|no)_proxy)"
)
_OF_ROOTS = ("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")


class _Layer(NamedTuple):
    title: str
    command: str
    is_there: str = "false"
    """A command that succeeds where the layer would add nothing."""
    folder: Path = Path("/")
    files: Mapping[Path, Path | bytes] = {}
    """These and the `folder` lie below the scratch folder while the command runs."""


class ImageBuilder:
    def __init__(
        self, client: docker.DockerClient, labels: Mapping[str, str], say: Callable[[str], None]
    ) -> None:
        self._client, self._labels, self._say = client, labels, say

    async def build(self, project: Project, lock: Lock | None) -> str:
        layers = [_own_libraries(project)]
        layers += [_environment(lock, project.folder)] if lock else []
        image = await self._base()
        for layer in layers:
            tag = await asyncio.to_thread(_digest, image, layer)
            image = await self._find(f"{_REPOSITORY}:{tag}") or await self._add(layer, image, tag)
        return str(image.id)

    async def _base(self) -> Image:
        name = os.environ.get(BASE_VARIABLE) or "python:{}.{}-slim".format(*sys.version_info)
        if image := await self._find(name):
            return image
        raise SetupError(
            f"drillkit runs beside the target on the image {name}, which the engine lacks; run: "
            f"docker pull {name}. Or name another with Python and pip in {BASE_VARIABLE}."
        )

    async def _find(self, name: str) -> Image | None:
        def find() -> Image | None:
            with contextlib.suppress(docker.errors.ImageNotFound):
                return self._client.images.get(name)
            return None

        return await ask_engine(find)

    async def _add(self, layer: _Layer, below: Image, tag: str) -> Image:
        """Not from a Dockerfile: an index's password must not stay in the image's history."""
        files = {_SCRATCH / x.relative_to("/"): content for x, content in layer.files.items()}
        env = {name: value for name, value in os.environ.items() if _OF_AN_INDEX.fullmatch(name)}
        if roots := next(filter(os.path.isfile, (os.environ.get(x, "") for x in _OF_ROOTS)), None):
            files[_SCRATCH / "roots.pem"] = Path(roots)
            env |= dict.fromkeys(_OF_ROOTS, str(_SCRATCH / "roots.pem"))
        env |= {"HOME": str(_SCRATCH), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        inside = shlex.quote(str(_SCRATCH / layer.folder.relative_to("/")))
        script = f"mkdir -p {inside} && cd {inside} && {layer.command} && rm -r {_SCRATCH}"
        container = await make(
            self._client.containers.create,
            lambda made: made.remove(force=True),
            image=below.id,
            entrypoint=["cat"],  # It ends with its input, and so with this process.
            stdin_open=True,
            user="0:0",
            use_config_proxy=False,  # Its password would stay in the image's settings.
            labels=dict(self._labels),
        )
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(ask_engine, container.remove, force=True, v=True)
            await ask_engine(put_files, container, files)
            line = await ask_engine(container.attach_socket, params={"stdin": 1, "stream": 1})
            stack.callback(line.close)
            await ask_engine(container.start)
            run: Callable[..., Any] = container.exec_run
            if not (await ask_engine(run, ["sh", "-c", layer.is_there])).exit_code:
                await ask_engine(below.tag, _REPOSITORY, tag)
                return below
            self._say(f"Installing {layer.title} on the engine, which keeps them for later drills")
            status, said = await ask_engine(run, ["sh", "-c", script], environment=env)
            if status:
                words = last_lines(said.decode(errors="replace"))
                raise SetupError(f"{layer.title} cannot be installed on the engine:\n{words}")
            # Or a container that somebody starts from it would be swept as this drill's.
            unnamed = [f'LABEL {label}=""' for label in self._labels]
            # It is idle, and a rootless engine may be unable to pause it.
            return await ask_engine(
                container.commit, _REPOSITORY, tag, pause=False, changes=unnamed
            )


def own_metadata(folder: Path) -> dict[Path, Path | bytes]:
    """The file by which drillkit counts as installed in a folder."""
    about = f"Metadata-Version: 2.1\nName: drillkit\nVersion: {version('drillkit')}\n"
    return {folder / f"drillkit-{version('drillkit')}.dist-info/METADATA": about.encode()}


def _own_libraries(project: Project) -> _Layer:
    """An index is not asked for drillkit, which plugins require, nor for a plugin that came from
    elsewhere: it may answer with another's package."""
    groups = (each for each in entry_points().groups if each.startswith("drillkit."))
    plugins = {x.dist.name for group in groups for x in entry_points(group=group) if x.dist}
    private = {each for each in plugins if distribution(each).read_text("direct_url.json")}
    pip = f"PYTHONPATH={_SCRATCH} python -m pip install --quiet"
    offline = f"PIP_CONFIG_FILE=/dev/null {pip} --isolated --no-index"
    libraries = _pinned(_libraries(project) | dict.fromkeys(plugins, ()))
    command = f"{pip} {libraries}"
    if private:
        command = f"{offline} --no-deps {_pinned(dict.fromkeys(private, ()))} && {command}"
    files = own_metadata(Path("/"))
    return _Layer("drillkit's libraries", command, f"{offline} {libraries}", files=files)


def _environment(lock: Lock, folder: Path) -> _Layer:
    """A `src` folder is on its path, as if the project had been installed for editing."""
    source = shlex.quote(str(folder / "src"))
    command = (
        f"export VIRTUAL_ENV={TARGET_ENVIRONMENT} && python -m venv --without-pip $VIRTUAL_ENV"
        f" && {lock.command}"
        f' && for x in $VIRTUAL_ENV/lib/*/site-packages; do echo {source} >"$x/source.pth"; done'
    )
    return _Layer(
        f"the libraries of {lock.file}", command, folder=lock.file.parent, files=lock.files
    )


def _libraries(project: Project) -> dict[str, Collection[str]]:
    """Each with its extras."""
    kinds = (KINDS[each.kind] for each in project.scenario.services.values())
    extras = {"", *(each.extra.name for each in kinds if each.extra)}
    return {
        each.name: each.extras
        for each in map(Requirement, requires("drillkit") or ())
        if not each.marker or any(each.marker.evaluate({"extra": x}) for x in extras)
        if each.name not in _ONLY_FOR_REPORTS
    }


def _pinned(libraries: Mapping[str, Collection[str]]) -> str:
    """To the versions that are installed here."""
    return shlex.join(
        f"{name}[{','.join(sorted(libraries[name]))}]=={version(name)}"
        for name in sorted(libraries)
    )


def _digest(below: Image, layer: _Layer) -> str:
    digest = hashlib.sha256(ascii((below.id, layer.command, [*layer.files])).encode())
    for content in layer.files.values():
        digest.update(content.read_bytes() if isinstance(content, Path) else content)
    return digest.hexdigest()[:12]
