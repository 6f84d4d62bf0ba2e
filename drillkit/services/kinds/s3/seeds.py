"""The objects that each trial starts with."""

from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_BODY_BYTES, MAX_FILES, megabytes
from drillkit.scenario.reading.files_read import about_to_read
from drillkit.services.kinds.files import files_at
from drillkit.services.kinds.s3.keys import S3Service

Seeds = dict[tuple[str, str], bytes]
"""By bucket and key."""


def read_seeds(name: str, spec: S3Service, folder: Path) -> Seeds:
    def complain(error: OSError) -> None:
        raise SetupError(f"cannot read the objects of {name}: {error}")

    files: dict[tuple[str, str], Path] = {}
    for bucket in (each for each in spec.buckets if each.folder):
        root = (folder / str(bucket.folder)).resolve()
        if not (root.is_dir() and root.is_relative_to(folder.resolve())):
            raise SetupError(
                f"the bucket {bucket.name} of {name} is to start from {bucket.folder}, which is no "
                "folder below the scenario's"
            )
        found = files_at(root, complain)
        files |= {(bucket.name, key[1:]): file for key, file in found if not file.is_symlink()}
    if len(files) > MAX_FILES or sum(x.stat().st_size for x in files.values()) > MAX_BODY_BYTES:
        raise SetupError(
            f"{name} starts with more than {MAX_FILES:,} objects or {megabytes(MAX_BODY_BYTES)}, "
            "which is the limit"
        )
    about_to_read(x for file in files.values() for x in (file, file.parent))
    return {at: file.read_bytes() for at, file in sorted(files.items())}
