"""Runs the caller's environment in a container, with nothing pulled or built.

The image holds only empty folders and links. Programs come from read-only mounts of the host's.
"""

import hashlib
import io
import os
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import docker
import docker.errors

_REPOSITORY = "drillkit-host"
_TOP_LEVEL = ("bin", "lib", "lib32", "lib64")  # links into /usr on most systems
_FROM_ETC = (
    "alternatives",
    "fonts",
    "group",
    "ld.so.cache",
    "localtime",
    "mime.types",
    "passwd",
    "pki/ca-trust",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/certs",
    "ssl/openssl.cnf",
)


def ensure_image(client: docker.DockerClient) -> str:
    archive = _archive()
    tag = hashlib.sha256(archive).hexdigest()[:12]
    try:
        client.images.get(f"{_REPOSITORY}:{tag}")
    except docker.errors.ImageNotFound:
        client.api.import_image_from_data(archive, repository=_REPOSITORY, tag=tag)
    return f"{_REPOSITORY}:{tag}"


def host_mounts(needed: Iterable[Path]) -> list[Path]:
    """What to mount, each at its own path, for the system's programs and `needed` to work."""
    system = [Path("/usr"), *(Path("/etc", name) for name in _FROM_ETC)]
    system += [Path("/", name) for name in _TOP_LEVEL if not Path("/", name).is_symlink()]
    linked = [Path("/", name) for name in (*_TOP_LEVEL, "sbin")]
    wanted = {hop for path in needed for hop in _hops(path) if len(hop.parts) > 1}
    wanted = {path for path in wanted if not any(map(path.is_relative_to, linked))}
    mounts: list[Path] = []
    for path in sorted({*system, *wanted}):
        if path.exists() and not (mounts and path.is_relative_to(mounts[-1])):
            mounts.append(path)
    return mounts


def _hops(path: Path) -> Iterator[Path]:
    """A path and each link on the way from it. A Python takes its installation along."""
    while path.exists():
        is_python = path.parent.name == "bin" and path.name.startswith("python")
        yield path.parent.parent if is_python else path
        if not path.is_symlink():
            return
        path = Path(os.path.normpath(path.parent / path.readlink()))


def _archive() -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        # Docker puts its init into /sbin, so that must not be a link into read-only /usr.
        for name in ("etc", "sbin", "tmp", "usr"):
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(entry)
        for name in _TOP_LEVEL:
            if Path("/", name).is_symlink():
                entry = tarfile.TarInfo(name)
                entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(f"/{name}")
                archive.addfile(entry)
    return buffer.getvalue()
