"""The Pythons of this machine, and clean environments made from them."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from drilling import lacking

OWN = sys.version_info[:2]
_OLDEST_MINOR = 10
_QUESTION = "import sys, venv, sqlite3, ssl; print(sys.version_info.releaselevel, sys.executable)"


def _said(*command):
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def _candidates(version):
    yield f"python{version}"
    if root := _said("pyenv", "root"):
        yield from Path(root).glob(f"versions/*/bin/python{version}")
    yield _said("uv", "python", "find", "--no-python-downloads", version)


@functools.cache
def pythons():
    """By version. Each is asked, since a shim on PATH may lead to none."""
    found = {OWN: sys.executable}
    for version in {(3, minor) for minor in range(_OLDEST_MINOR, OWN[1] + 5)} - {OWN}:
        answers = (_said(x, "-c", _QUESTION) for x in _candidates("{}.{}".format(*version)) if x)
        if answer := next((each for each in answers if each.startswith("final ")), None):
            found[version] = answer.removeprefix("final ")
    return found


def oldest_but(version):
    if not (others := pythons().keys() - {version}):
        lacking("no second version of Python 3.10+ on PATH, in pyenv or in uv")
    return min(others)


class Environment:
    def __init__(self, folder, version, *requirements):
        self.bin, self.version = folder / "bin", version
        subprocess.run([pythons()[version], "-m", "venv", folder], check=True)
        # Only what a test imports gets compiled, which halves the time.
        pip = [
            self.bin / "python",
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-compile",
            *requirements,
        ]
        subprocess.run(pip, env=self.activated, check=True)

    @property
    def activated(self):
        """With nothing of the environment that the tests run in."""
        own = Path(sys.executable).parent if sys.prefix != sys.base_prefix else None
        path = [str(self.bin), *(x for x in os.get_exec_path() if Path(x) != own)]
        kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        return kept | {"PATH": os.pathsep.join(path), "VIRTUAL_ENV": str(self.bin.parent)}
