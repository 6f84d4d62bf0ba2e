"""Points between the steps of a migration: before each file is written."""

import os
import re
from typing import Any

from ..audit_events import listen
from ..core import Probe
from .writes import is_below, paths_written

_CHANGES_A_FILE = {"open", "os.rename", "os.remove", "os.truncate", "shutil.rmtree"}
_MAY_BE_RANDOM = re.compile(r"\w*\d\w*|\btmp\w+")


def install(probe: Probe) -> None:
    folders = probe.settings["migrates_in"]

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if probe.marks_steps:
            for path in paths_written(event, args)[-1:]:
                if is_below(path, folders):
                    probe.step(store_name(path))

    if folders:
        listen(_CHANGES_A_FILE, audit)


def store_name(path: str) -> str:
    return _MAY_BE_RANDOM.sub("_", os.path.basename(path))
