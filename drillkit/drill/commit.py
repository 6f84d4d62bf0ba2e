"""Which commit a drill ran on."""

import contextlib
import subprocess
from pathlib import Path

from drillkit.records.past import CHANGES

_TIMEOUT_SECONDS = 10


def commit_of(folder: Path) -> str:
    """Empty where git cannot say."""

    def git(*words: str) -> bytes:
        command = ["git", "--no-optional-locks", "-C", str(folder), *words]
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_TIMEOUT_SECONDS
        ).strip()

    with contextlib.suppress(OSError, subprocess.SubprocessError):
        commit = git("rev-parse", "--short=12", "HEAD").decode()
        changes = git("status", "--porcelain", "--", ":/", ":(top,exclude,glob)**/reports/**")
        return commit + CHANGES * bool(changes)
    return ""
