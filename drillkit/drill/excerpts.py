"""Copies the lines around a finding into the results, so that a report needs no other file."""

from collections.abc import Callable
from pathlib import Path

from drillkit.records.results import Excerpt
from drillkit.records.source import SourceLine, Stack

_AROUND = 3
_MOST_FRAMES = 3
_LONGEST_LINE = 200
_MOST_BYTES = 2_000_000
# The target says where it was, and must not get its .env shown that way.
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts")


def excerpts(source: Stack, folder: Path, redact: Callable[[str], str]) -> tuple[Excerpt, ...]:
    """Of the innermost frames, since the first is often a helper that every node calls."""
    found = (_excerpt(place, folder.resolve(), redact) for place in source[:_MOST_FRAMES])
    return tuple(filter(None, found))


def _excerpt(place: SourceLine, folder: Path, redact: Callable[[str], str]) -> Excerpt | None:
    lines = _lines(place.file, folder)
    if not 0 < place.line <= len(lines):
        return None
    # All of each side, since a secret may span lines.
    before, rest = (
        redact("\n".join(part)).split("\n") if part else []
        for part in (lines[: place.line - 1], lines[place.line - 1 :])
    )
    shown = [*before[-_AROUND:], *rest[: _AROUND + 1]]
    return Excerpt(
        at=place,
        first_line=place.line - len(before[-_AROUND:]),
        lines=tuple(x[:_LONGEST_LINE] + "…" * (len(x) > _LONGEST_LINE) for x in shown),
    )


def _lines(name: str, folder: Path) -> list[str]:
    try:
        file = (folder / name).resolve()
        is_own_code = file.is_relative_to(folder) and file.suffix in _CODE and file.is_file()
        if is_own_code and file.stat().st_size <= _MOST_BYTES:
            return file.read_text("utf-8-sig", "replace").removesuffix("\n").split("\n")
    except (OSError, ValueError, RuntimeError):  # a NUL in the name, or a loop of links
        pass
    return []
