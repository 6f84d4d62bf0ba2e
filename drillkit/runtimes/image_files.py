"""Reads files out of an image, above all its working directory, which becomes the workspace."""

import contextlib
import io
import itertools
import os
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import docker
import docker.errors
from docker.models.containers import Container

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_BYTES, MAX_FILES, MAX_FOLDERS
from drillkit.ownership.names import DRILL_LABEL, VOUCHING
from drillkit.runtimes.base import INSTALLED, Image
from drillkit.runtimes.engine import connect, engine_errors


@contextlib.contextmanager
def unstarted(client: docker.DockerClient, image: str, owner: str) -> Iterator[Container]:
    labels = {DRILL_LABEL: owner} | VOUCHING
    container = client.containers.create(image, entrypoint=["none"], labels=labels)
    try:
        yield container
    finally:
        container.remove(force=True, v=True)


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


@contextlib.contextmanager
def archive_of(container: Container, path: PurePath) -> Iterator[tarfile.TarFile]:
    chunks = container.get_archive(str(path))[0]
    with tarfile.open(fileobj=_Chunks(chunks), mode="r|") as archive:
        yield archive
    for _ in chunks:  # The engine keeps the container locked until all is read.
        pass


def has_entries(container: Container, folder: PurePath) -> bool:
    try:
        with archive_of(container, folder) as archive:
            return len(list(itertools.islice(archive, 2))) > 1
    except docker.errors.NotFound:
        return False


def copy_workdirs(images: Sequence[Image], template: Path, owner: str) -> None:
    """Two builds share one workspace, so there each file is a link into whichever image runs."""
    client, distinct = connect(), {image.id: image for image in images}.values()
    template.mkdir()
    for image in distinct:
        assert image.workdir
        with (
            engine_errors(),
            unstarted(client, image.id, owner) as container,
            archive_of(container, image.workdir) as archive,
        ):
            _unpack(archive, image.workdir, template, as_links=len(distinct) > 1)


def _unpack(archive: tarfile.TarFile, workdir: PurePath, template: Path, as_links: bool) -> None:
    files = folders = size = 0
    for entry in archive:
        below = PurePath(*PurePath(entry.name).parts[1:])
        copy = template / below
        if not INSTALLED.isdisjoint(below.parent.parts) or os.path.lexists(copy):
            continue
        if copy.parent.resolve() != copy.parent:  # a folder in one build, a link in the other
            continue
        files, folders = files + (not entry.isdir()), folders + entry.isdir()
        size += entry.size
        if files > MAX_FILES or folders > MAX_FOLDERS or size > MAX_BYTES:
            raise SetupError(
                f"the image's working directory {workdir} is too large to copy (the limit is "
                f"{MAX_FILES:,} files, {MAX_FOLDERS:,} folders and {MAX_BYTES // 10**6:,} MB)"
            )
        if entry.isdir() and below.name not in INSTALLED:
            copy.mkdir()
        elif entry.isfile() and not as_links and (content := archive.extractfile(entry)):
            with copy.open("wb") as file:
                shutil.copyfileobj(content, file)
            copy.chmod(entry.mode & 0o777 | 0o600)
        else:
            copy.symlink_to(workdir / below)
