"""Puts files into a container."""

import io
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path

from docker.models.containers import Container


def put_files(container: Container, files: Mapping[Path, Path | bytes]) -> None:
    """By their paths there. A folder comes empty, and a link as what it leads to."""
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
            for path, content in files.items():
                name = str(path.relative_to("/"))
                if isinstance(content, Path):
                    archive.add(content, name, recursive=False, filter=_owned_by_root)
                else:
                    entry = tarfile.TarInfo(name)
                    entry.size = len(content)
                    archive.addfile(entry, io.BytesIO(content))
        file.seek(0)
        container.put_archive("/", file)


def _owned_by_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """A rootless engine need not have the caller's user id."""
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry
