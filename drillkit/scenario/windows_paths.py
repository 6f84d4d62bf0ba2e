"""Checks a scenario for backslashes that were meant to part folders."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from drillkit.scenario.mistakes import Mistake
from drillkit.scenario.reading.backslashes import is_surely_a_path, paths_in, with_slashes
from drillkit.scenario.reading.commands import losing_backslashes
from drillkit.scenario.reading.scalars import Location
from drillkit.scenario.schema import Scenario
from drillkit.scenario.templates import texts_in

_HANDED_OVER = {"command", "resume", "client", "args", "env", "build_args", "input", "context"}
_LOSES_ITS_BACKSLASH = "loses its backslash outside quotes, as in a shell"


class Backslashes:
    def __init__(self, typed: Mapping[str, object], scenario: Scenario, folder: Path) -> None:
        """`typed` has the keys as they were typed, before a Compose file added to them."""
        self._typed, self._folders = typed, _folders_of(scenario, folder)
        self._losses = [
            (at, x) for at, text in _commands_in(typed) for x in losing_backslashes(text)
        ]

    def mistakes(self) -> Iterator[Mistake]:
        return (_misread(at, x) for at, x in self._losses if is_surely_a_path(x, self._folders))

    def notes(self) -> Iterator[str]:
        # The word may be a password, which is not known to be one in this spelling.
        for at in dict.fromkeys(at for at, _ in self._losses):
            yield f"{_key(at)} has a word that {_LOSES_ITS_BACKSLASH}."
        sections = {key: self._typed.get(key) for key in ("target", "inputs", "swap")}
        yield from backslash_notes(sections, self._folders)


def _folders_of(scenario: Scenario, folder: Path) -> list[Path]:
    """Those that its programs' paths may be relative to."""
    workdirs = {each.workdir for each in scenario.target.programs.values() if not each.has_image}
    return [folder, *(folder / each for each in workdirs if each)]


def _commands_in(data: object) -> Iterator[tuple[Location, str]]:
    """Those that are typed as one string."""
    for at, text in texts_in(data):
        match at:
            case (
                ("target" | "swap", "command" | "resume" | "client")
                | ("target", "processes", _, "command" | "resume")
                | ("services", _, "command" | "ready" | "reset")
            ):
                yield at, text


def _misread(at: Location, path: str) -> Mistake:
    try:
        return Mistake(at, f"{path} {_LOSES_ITS_BACKSLASH}; for a path, write {with_slashes(path)}")
    except ValueError as error:
        return Mistake(at, str(error))


def backslash_notes(typed: object, folders: Sequence[Path]) -> Iterator[str]:
    """What is handed to the target is never changed, since only the target knows what it is."""
    for at, text in texts_in(typed):
        if _HANDED_OVER.isdisjoint(at):
            continue
        for path, meant in paths_in(text, folders):
            words = f"{path}, whose backslash parts no folders. For a path, write {meant}."
            yield f"{_key(at)} has {words}"


def _key(at: Location) -> str:
    return ".".join(part for part in at if isinstance(part, str))
