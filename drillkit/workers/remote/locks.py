"""Finds the lock file of a target that has no image, and says how to install from it."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from drillkit.common.errors import SetupError
from drillkit.common.wording import listing
from drillkit.scenario.reading.text_files import read_text

# Each runs among its files, with the environment to fill in VIRTUAL_ENV. The pipeline's own code
# is not installed: it runs from each trial's copy.
_WITH_A_TOOL = (
    "python -m venv --without-pip .tool && "
    "python -m pip --python .tool install --quiet --no-compile {0} && .tool/bin/{0} {1}"
)
# A Python that uv fetches for the project must outlast the home folder of the installing.
_UV_PLACES = 'UV_PROJECT_ENVIRONMENT="$VIRTUAL_ENV" UV_PYTHON_INSTALL_DIR="$VIRTUAL_ENV-python"'
_UV_SYNC = "sync --quiet --frozen --all-packages --no-install-workspace --compile-bytecode"
_OF_A_PROJECT = {
    "uv.lock": f"export {_UV_PLACES} && {_WITH_A_TOOL.format('uv', _UV_SYNC)}",
    "poetry.lock": _WITH_A_TOOL.format("poetry", "install --quiet --no-root --compile"),
}
_WITH_PIP = 'python -m venv "$VIRTUAL_ENV" && "$VIRTUAL_ENV"/bin/pip install --quiet --requirement'
_MOST_BYTES = 20_000_000
_BESIDE_A_PROJECT = ("pyproject.toml", ".python-version")
_REQUIREMENTS = ("requirements.lock", "requirements.txt")
_THE_PROJECT_ITSELF = re.compile(r"(?m)^\s*(-e|--editable)?[\s=]*(file:)?\./?(\[.*\])?\s*(#.*)?$")
_MORE_REQUIREMENTS = re.compile(r"(?m)^\s*(?:-[rc]|--requirement|--constraint)[\s=]*(\S+)")
_WHEELS = re.compile(r"(?m)^\s*(?:(?:-f|--find-links)[\s=]*(\S+)|(\S+\.(?:whl|tar\.gz))(?!\S))")


class Lock(NamedTuple):
    file: Path
    files: Mapping[Path, Path | bytes]
    """All that installing reads, by path."""
    command: str


def find_lock(folder: Path) -> Lock:
    """The nearest, up to the top of the repository."""
    for place in _upwards(folder):
        for name, command in _OF_A_PROJECT.items():
            if (file := place / name).is_file():
                beside = filter(Path.is_file, (place / each for each in _BESIDE_A_PROJECT))
                return Lock(file, {each: each for each in (file, *beside)}, command)
        for name in _REQUIREMENTS:
            if (file := place / name).is_file():
                command = f"{_WITH_PIP} {name}"
                return Lock(file, _requirements(file, {}), command)
    raise SetupError(
        "this machine's Python cannot be used on that engine, so the target needs an image, a "
        f"dockerfile, or a lock file. There is none of {listing([*_OF_A_PROJECT, *_REQUIREMENTS])} "
        f"in {folder} or above it in its repository."
    )


def _upwards(folder: Path) -> list[Path]:
    places = [folder, *folder.parents]
    top = next((n for n, each in enumerate(places) if (each / ".git").exists()), 0)
    return places[: top + 1]


def _requirements(file: Path, found: dict[Path, Path | bytes]) -> dict[Path, Path | bytes]:
    text = read_text(file, "lock file", _MOST_BYTES)
    found[file] = _THE_PROJECT_ITSELF.sub("", text).encode()
    for name in _MORE_REQUIREMENTS.findall(text):
        if (other := _beside(file, name)).is_file() and other not in found:
            _requirements(other, found)
    for folder, wheel in _WHEELS.findall(text):
        found |= {each: each for each in _files_at(_beside(file, folder or wheel))}
    return found


def _beside(file: Path, name: str) -> Path:
    return Path(os.path.normpath(file.parent / name))


def _files_at(path: Path) -> Iterator[Path]:
    return filter(Path.is_file, sorted(path.iterdir()) if path.is_dir() else [path])
