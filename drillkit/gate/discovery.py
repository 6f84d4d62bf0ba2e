"""Tells scenarios from the other YAML files of a project."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from drillkit.common.errors import SetupError
from drillkit.scenario.reading.document import read_document
from drillkit.scenario.reading.text_files import MAX_BYTES
from drillkit.store.folder import is_result_folder
from drillkit.workspace.template import Selection

SUFFIXES = (".yaml", ".yml")

# Kubernetes files, which seldom parse as one document, have a `target:` further in.
_KEYS = re.compile(
    r"""^\ufeff?(?:\{\s*)?["']?target["']?[ \t]*:
    | \btarget["']?[ \t]*:[\s{"']*(?:command|graph)["']?[ \t]*:""",
    re.MULTILINE | re.IGNORECASE | re.VERBOSE,
)
_SURE_SIGNS = {"command", "graph"}
_SECTIONS = {"services", "models", "swap"}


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
        for file in sorted(_yaml_files(path)) if path.is_dir() else ():
            if is_scenario(file):
                scenarios.setdefault(file.resolve(), file)
            else:
                others.append(file)
        if not path.is_dir():
            scenarios.setdefault(path.resolve(), path)
    return Found(list(scenarios.values()), others)


def _yaml_files(root: Path) -> Iterator[Path]:
    for folder in (root, *filter(Path.is_dir, Selection(root).walk())):
        for path in folder.iterdir():
            if path.suffix.lower() in SUFFIXES and (path.is_file() or not path.exists()):
                yield path
            elif path.is_dir() and not path.is_symlink() and is_result_folder(path):
                # Results that were once written beside a scenario must not hide it.
                yield from _yaml_files(path)


def is_scenario(file: Path) -> bool:
    """A scenario with a mistake in it must count too, or the gate would pass without it."""
    if "scenario" in file.stem.lower().split("."):
        return True
    if not file.exists():  # a broken link
        return False
    try:
        data = read_document(file).data
    except SetupError:
        with file.open("rb") as stream:
            start = stream.read(MAX_BYTES).replace(b"\0", b"")  # as in UTF-16
        return bool(_KEYS.search(start.decode(errors="ignore")))
    if not isinstance(data, dict):
        return False
    target = data.get("target", "")
    is_a_command = isinstance(target, str) and re.search(r"^python|\.py\b", target)
    if is_a_command or (data.keys() & {"target", *_SURE_SIGNS} and data.keys() & _SECTIONS):
        return True
    misspelt = (data[key] for key in data if get_close_matches(key.lower(), ["target"]))
    return isinstance(target, dict | None) or any(
        isinstance(each, dict) and _SURE_SIGNS & each.keys() for each in misspelt
    )
