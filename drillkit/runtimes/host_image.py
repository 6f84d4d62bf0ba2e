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
_LINKED = [Path("/", name) for name in (*_TOP_LEVEL, "sbin")]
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


def ensure_image(client: docker.DockerClient, needed: Iterable[Path] = ()) -> str:
    archive = _archive(_Layout(needed).passed)
    tag = hashlib.sha256(archive).hexdigest()[:12]
    try:
        client.images.get(f"{_REPOSITORY}:{tag}")
    except docker.errors.ImageNotFound:
        client.api.import_image_from_data(archive, repository=_REPOSITORY, tag=tag)
    return f"{_REPOSITORY}:{tag}"


def host_mounts(needed: Iterable[Path]) -> list[Path]:
    """What to mount, each at its own path, for the system's programs and `needed` to work."""
    return _Layout(needed).mounts


class _Layout:
    def __init__(self, needed: Iterable[Path]) -> None:
        self._passed: set[Path] = set()
        system = [Path("/usr"), *(Path("/etc", name) for name in _FROM_ETC)]
        system += [Path("/", name) for name in _TOP_LEVEL if not Path("/", name).is_symlink()]
        wanted = {hop for path in needed for hop in self._hops(path)} - {Path("/"), Path("/tmp")}
        # A container's own /tmp hides the image's, so only a mount makes a folder there.
        ways_in = {parent for path in wanted | self._passed for parent in path.parents}
        wanted |= {x for x in self._passed - ways_in if Path("/tmp") in x.parents}
        self.mounts: list[Path] = []
        for path in sorted({*system, *(x for x in wanted if not _is_below(x, _LINKED))}):
            if path.exists() and not _is_below(path, self.mounts[-1:]):
                self.mounts.append(path)

    @property
    def passed(self) -> list[Path]:
        """Folders that a `..` leads out of. They must be there, but need not show their files."""
        return sorted(x for x in self._passed if not _is_below(x, (*self.mounts, *_LINKED)))

    def _hops(self, path: Path) -> Iterator[Path]:
        """A path and each link on the way from it. A Python takes its installation along."""
        while path.exists():
            path = self._direct(path)
            is_python = path.parent.name == "bin" and path.name.startswith("python")
            yield path.parent.parent if is_python else path
            if not path.is_symlink():
                return
            path = path.parent / path.readlink()

    def _direct(self, path: Path) -> Path:
        """Without `..`, since the engine would take two spellings for two mounts at one place."""
        direct = Path("/")
        for part in path.parts[1:]:
            if part == "..":
                real = direct.resolve() if direct.is_symlink() else direct
                self._passed |= {direct, real} - {Path("/")}
                direct = real.parent
            else:
                direct /= part
        return direct


def _is_below(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _archive(passed: Iterable[Path]) -> bytes:
    # Docker puts its init into /sbin, so that must not be a link into read-only /usr.
    links = dict.fromkeys(("etc", "sbin", "tmp", "usr"), "")
    links |= {x: os.readlink(f"/{x}") for x in _TOP_LEVEL if Path("/", x).is_symlink()}
    for each in passed:
        links.setdefault(str(each)[1:], str(each.resolve()) if each.is_symlink() else "")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, target in links.items():
            entry = tarfile.TarInfo(name)
            if target:
                entry.type, entry.linkname = tarfile.SYMTYPE, target
            else:
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(entry)
    return buffer.getvalue()
