"""What goes on the target's path: the probe and the adapters, not drillkit or its libraries."""

import inspect
import shutil
import sys
from pathlib import Path

import drillkit
from drillkit.common.errors import SetupError
from drillkit.frameworks import BUILT_IN, frameworks
from drillkit.probe.loading import ADDED
from drillkit.probe.settings import Frameworks
from drillkit.target.graph import DRIVER

AUTHORITY = "authority.pem"


def unpack_probe(folder: Path, certificate: bytes) -> Path:
    package = shutil.copytree(Path(drillkit.__file__).with_name("probe"), folder / "drillkit_probe")
    for name in ("sitecustomize.py", DRIVER):
        shutil.move(package / name, folder)
    (package / ADDED).mkdir()
    for module in frameworks():
        if not module.startswith(f"{BUILT_IN}."):
            (package / ADDED / f"{module}.py").write_bytes(_source_of(module))
    (folder / AUTHORITY).write_bytes(certificate)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)  # An image may run as any user.
    return folder


def frameworks_for_the_probe() -> Frameworks:
    declared = frameworks()
    return Frameworks(
        adapters={module: list(each.attach) for module, each in declared.items()},
        packages=[name for each in declared.values() for name in each.packages],
        checkpointers=[name for each in declared.values() for name in each.checkpointers],
    )


def _source_of(module: str) -> bytes:
    try:
        return Path(inspect.getsourcefile(sys.modules[module]) or "").read_bytes()
    except (OSError, TypeError):
        raise SetupError(f"the adapter {module} must be a .py file, to run in the target") from None
