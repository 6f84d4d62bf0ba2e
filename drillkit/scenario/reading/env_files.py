"""The .env files that a project keeps its variables in."""

import functools
import io
import os
from collections.abc import Mapping
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.scenario.reading.files_read import about_to_read
from drillkit.scenario.reading.text_files import MAX_BYTES, read_text

_NOUN = "file of variables"


def read_env_file(file: Path) -> dict[str, str]:
    """As python-dotenv reads it, except that nothing comes from the caller's own variables."""
    about_to_read([file])
    return variables_in(file, interpolates=True) if file.is_file() else {}


def skim_env_file(file: Path) -> dict[str, str]:
    """What can be made out of a file that drillkit does not need, and so must not refuse."""
    from dotenv.parser import parse_stream

    about_to_read([file])
    if not file.is_file() or not os.access(file, os.R_OK):
        return {}
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        lines = parse_stream(io.StringIO(stream.read(MAX_BYTES)))
    return {x.key: x.value for x in lines if x.key and x.value}


def variables_in(file: Path, interpolates: bool) -> dict[str, str]:
    from dotenv.parser import parse_stream

    values: dict[str, str] = {}
    room = MAX_BYTES
    for name, value, (typed, line), is_broken in parse_stream(io.StringIO(read_text(file, _NOUN))):
        line += typed.count("\n", 0, len(typed) - len(typed.lstrip()))
        if "\0" in typed:
            raise SetupError(f"{file}:{line}: this has a NUL character; save it as UTF-8 text")
        if is_broken:
            _warn_once(f"{file}:{line}: skipped, since it does not read as NAME=value")
        elif name and value is not None:
            parts = _interpolated(value, values) if interpolates else [value]
            if (room := room - sum(map(len, parts))) < 0:
                raise SetupError(f"{file}:{line}: the values grow past {MAX_BYTES:,} characters")
            values[name] = "".join(parts)
    return values


def _interpolated(value: str, above: Mapping[str, str]) -> list[str]:
    """A `${NAME}` that no line above has set, and that has no default, stays as typed."""
    from dotenv.variables import Variable, parse_variables

    def is_unknown(atom: object) -> bool:
        return isinstance(atom, Variable) and atom.default is None and atom.name not in above

    atoms = list(parse_variables(value))
    return [value] if any(map(is_unknown, atoms)) else [atom.resolve(above) for atom in atoms]


@functools.cache
def _warn_once(message: str) -> None:
    """Not an error: the pipeline's own loader skips the line too."""
    log.warning(message)
