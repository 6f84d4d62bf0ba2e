"""Unpacks the files that a drill sends between its machines."""

import tarfile
from pathlib import Path
from typing import IO


def unpack(file: IO[bytes], folder: Path) -> None:
    with tarfile.open(fileobj=file) as archive:
        # Debian 12's Python has no filters. A workspace has links that lead out of it.
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(folder)
