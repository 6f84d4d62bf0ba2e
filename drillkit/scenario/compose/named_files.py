"""The files that Compose reads for a Compose file, which it does not tell."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from drillkit.common.errors import SetupError
from drillkit.scenario.reading.text_files import read_text


def files_behind(files: Sequence[Path]) -> Iterator[Path]:
    """These, their env files, and all that they include or extend."""
    waiting, seen = [(each, files[0].parent) for each in files], set()
    while waiting:
        file, folder = waiting.pop()
        if file.resolve() in seen:
            continue
        seen.add(file.resolve())
        yield from (file, folder / ".env")
        keys = None
        with contextlib.suppress(SetupError, YAMLError, RecursionError):  # Compose says why.
            keys = YAML(typ="base").load(read_text(file, "Compose file"))
        services = [
            x for each in _at(keys, "services") if isinstance(each, dict) for x in each.values()
        ]
        included = _at(keys, "include")
        yield from _paths(_at([*services, *included], "env_file"), folder)
        others = _paths([*included, *_at(_at(services, "extends"), "file")], folder)
        waiting += [(each, each.parent) for each in others]


def _at(mappings: object, key: str) -> list[object]:
    """What a mapping, or each of a list, has under `key`: one value, or a list of them."""
    values = (x[key] for x in _listed(mappings) if isinstance(x, dict) and key in x)
    return [each for value in values for each in _listed(value)]


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _paths(entries: list[object], folder: Path) -> list[Path]:
    return [folder / x for x in (*entries, *_at(entries, "path")) if isinstance(x, str)]
