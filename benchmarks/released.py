"""An earlier release of drillkit, to measure beside this one, on the same libraries."""

import compileall
import io
import subprocess
import sysconfig
import tarfile
import venv
from pathlib import Path

RELEASE = "a613552"
ROOT = Path(__file__).resolve().parent.parent


def install(folder):
    """Returns the Python of an environment in `folder`. It needs this repository's history."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "drillkit"], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "source", filter="data")
    compileall.compile_dir(folder / "source", quiet=1)
    venv.create(folder / "venv", symlinks=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    (packages / "released.pth").write_text(f"{folder / 'source'}\n{sysconfig.get_path('purelib')}")
    return folder / "venv/bin/python"
