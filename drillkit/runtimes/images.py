"""The user's own image: builds it from its Dockerfile, and reads how it wants to be run."""

import hashlib
import re
import shutil
import subprocess
from pathlib import Path, PurePosixPath

import docker
import docker.errors
from docker.models.containers import Container
from docker.models.images import Image as DockerImage

from drillkit.common.errors import SetupError, missing_image
from drillkit.common.wording import last_lines
from drillkit.ownership.names import new_name
from drillkit.runtimes.base import Image
from drillkit.runtimes.engine import connect, engine_errors
from drillkit.runtimes.image_files import archive_of, has_entries, unstarted
from drillkit.scenario.keys.target import Target

_COLOUR = re.compile(r"\x1b\[\d*m")
_OUR_BASE = re.compile(rb"(?im)^\s*FROM\s+(drillkit-[a-z]+)\b")


def prepare_image(spec: Target, folder: Path) -> Image:
    client = connect()
    with engine_errors():
        name = spec.image or _build(client, folder, spec)
        image = find_image(client, name)
        config = image.attrs["Config"]
        env = dict(each.partition("=")[::2] for each in config.get("Env") or ())
        workdir = PurePosixPath(spec.workdir or config.get("WorkingDir") or "/")
        with unstarted(client, str(image.id), new_name()) as container:
            home = env.get("HOME") or _home_of(config.get("User") or "root", container)
            has_files = workdir != workdir.parent and has_entries(container, workdir)
    return Image(
        id=str(image.id),
        entrypoint=tuple(config.get("Entrypoint") or ()),
        command=tuple(config.get("Cmd") or ()),
        workdir=workdir if has_files else None,
        import_path=tuple(filter(None, env.get("PYTHONPATH", "").split(":"))),
        user_base=PurePosixPath(env.get("PYTHONUSERBASE") or f"{home}/.local"),
        lineage=hashlib.sha256(ascii((str(folder), name)).encode()).hexdigest()[:32],
    )


def find_image(client: docker.DockerClient, name: str) -> DockerImage:
    try:
        return client.images.get(name)
    except docker.errors.ImageNotFound:
        raise missing_image(name) from None


def require_buildable(client: docker.DockerClient, file: Path) -> None:
    if not file.is_file():
        raise SetupError(f"there is no Dockerfile at {file}")
    if not shutil.which("docker"):
        raise SetupError(f"building {file} needs the docker command; or name a built image")
    for base in _OUR_BASE.findall(file.read_bytes()):
        find_image(client, base.decode())


def _build(client: docker.DockerClient, folder: Path, spec: Target) -> str:
    """With the docker command, since the SDK lacks BuildKit."""
    require_buildable(client, file := folder / (spec.dockerfile or ""))
    options = [f"--build-arg={key}={value}" for key, value in spec.build_args.items()]
    options += [f"--target={spec.build_stage}"] * bool(spec.build_stage)
    folder /= spec.build_context or ""
    tag = (
        "drillkit-built:" + hashlib.sha256(repr((file, folder, options)).encode()).hexdigest()[:12]
    )
    built = subprocess.run(
        ["docker", "build", "--force-rm", f"--tag={tag}", f"--file={file}", *options, folder],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if built.returncode:
        raise SetupError(f"{file} does not build:\n{last_lines(_COLOUR.sub('', built.stdout))}")
    return tag


def _home_of(user: str, container: Container) -> str:
    try:
        with archive_of(container, PurePosixPath("/etc/passwd")) as archive:
            file = archive.extractfile(next(iter(archive)))
            lines = file.read().decode(errors="replace").splitlines() if file else []
    except docker.errors.NotFound:
        return "/"
    accounts = (line.split(":") for line in lines if line.count(":") == 6)
    return next((x[5] for x in accounts if user.partition(":")[0] in (x[0], x[2])), "/")
