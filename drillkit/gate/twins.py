"""Scenarios of one name would share their findings' ids, and so excuse and clear each other."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from drillkit.scenario.load import load_project


def names_of(files: Sequence[Path]) -> dict[Path, str]:
    names = {}
    for file in files:
        with contextlib.suppress(Exception):  # Its drill says what is wrong.
            names[file] = load_project(file).scenario.name
    return names


def names_for_twins(own_names: Mapping[Path, str]) -> dict[Path, str]:
    """Each is told apart by its path, from the folder that they share."""
    by_name = defaultdict(list)
    for file, name in own_names.items():
        by_name[name].append(file)
    names: dict[Path, str] = {}
    for name, twins in by_name.items():
        if len(twins) > 1:
            shared = os.path.commonpath([os.path.abspath(each) for each in twins])
            names |= {each: f"{name} ({os.path.relpath(each, shared)})" for each in twins}
    return names
