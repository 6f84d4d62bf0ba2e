"""What goes on the target's path: the probe alone, not drillkit or its libraries."""

import shutil
from pathlib import Path

import drillkit
from drillkit.target.graph import DRIVER

AUTHORITY = "authority.pem"


def unpack_probe(folder: Path, certificate: bytes | None) -> Path:
    package = shutil.copytree(Path(drillkit.__file__).with_name("probe"), folder / "drillkit_probe")
    for name in ("sitecustomize.py", DRIVER):
        shutil.move(package / name, folder)
    if certificate:
        (folder / AUTHORITY).write_bytes(certificate)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)  # An image may run as any user.
    return folder
