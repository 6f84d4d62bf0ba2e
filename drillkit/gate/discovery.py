"""Tells scenarios from the other YAML files of a project."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from drillkit.engine.template import Selection
from drillkit.records.errors import SetupError
from drillkit.scenario.document import MAX_BYTES, read_document

SUFFIXES = (".yaml", ".yml")

_KEYS = re.compile(r"""^\W{0,3}target["']?[ \t]*:""", re.MULTILINE | re.IGNORECASE)
_SURE_SIGNS = {"command", "graph"}


class Found(NamedTuple):
    scenarios: list[Path]
    passed_over: list[Path]


def find_scenarios(paths: Sequence[Path]) -> Found:
    """A file that is named is a scenario, whatever it holds."""
    scenarios: dict[Path, Path] = {}
    others = []
    for path in paths:
        if not path.exists():
            raise SetupError(f"there is no file or folder {path}")
        below = Selection(path).walk() if path.is_dir() else ()
        for file in (x for x in below if x.suffix.lower() in SUFFIXES and x.is_file()):
            if is_scenario(file):
                scenarios.setdefault(file.resolve(), file)
            else:
                others.append(file)
        if not path.is_dir():
            scenarios.setdefault(path.resolve(), path)
    return Found(list(scenarios.values()), others)


def is_scenario(file: Path) -> bool:
    """A scenario with a mistake in it must count too, or the gate would pass without it."""
    if "scenario" in file.stem.lower().split("."):
        return True
    try:
        data = read_document(file).data
    except SetupError:
        with file.open("rb") as stream:
            start = stream.read(MAX_BYTES).replace(b"\0", b"")  # as in UTF-16
        return bool(_KEYS.search(start.decode(errors="ignore")))
    if not isinstance(data, dict):
        return False
    misspelt = (data[key] for key in data if get_close_matches(key.lower(), ["target"]))
    return isinstance(data.get("target", ""), dict | None) or any(
        isinstance(each, dict) and _SURE_SIGNS & each.keys() for each in misspelt
    )
