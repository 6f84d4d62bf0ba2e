"""What the last drill of a target learned of its imports.

None of it is trusted. A parent that imported on a guess is used only if the new survey begins with
just those steps, and a module that is left out for no reason is imported as in a cold life.
"""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from drillkit.ownership import cache
from drillkit.records.base import Record
from drillkit.runtimes.base import Image
from drillkit.runtimes.warm import LeftOut, Preload
from drillkit.target.target import Build, Target
from drillkit.workers.forking import Forking, Preloads, Program

_MOST_BYTES = 20_000_000


class _Entry(Record):
    libraries: str = ""
    """A digest of what was installed."""
    first_imports: tuple[str, ...] = ()
    """Up to the first change of a variable, whose value must not be kept."""
    left_out: LeftOut = LeftOut()
    names: str = ""
    """A digest of the names of the modules and variables under which that was found."""


class SurveyMemory:
    def __init__(self, builds: Sequence[Build]) -> None:
        self._targets = {(n, x): y for n, build in enumerate(builds) for x, y in build.items()}
        self._entries = {program: self._read(target) for program, target in self._targets.items()}

    def guesses(self) -> Preloads:
        """For the first build."""
        return {
            program: [["import", name] for name in entry.first_imports]
            for program, entry in self._entries.items()
            if program[0] == 0
        }

    def recall_culprits(self, forking: Forking) -> None:
        for program, steps in forking.surveys.items():
            entry = self._entries[program]
            if entry.left_out.culprits and entry.names == self._names(program, steps):
                forking.leave_out(program, entry.left_out)

    def keep(self, forking: Forking) -> None:
        for program, steps in forking.preloads.items():
            first = itertools.takewhile(lambda step: step[0] == "import", steps)
            self._write(
                program,
                _Entry(
                    libraries=self._entries[program].libraries,
                    first_imports=tuple(name for _, name in first),
                    left_out=forking.left_out.get(program, LeftOut()),
                    names=self._names(program, forking.surveys[program]),
                ),
            )

    def _names(self, program: Program, steps: Preload) -> str:
        spec = self._targets[program].spec
        return _digest(*sorted({*(step[1] for step in steps), *spec.env, *spec.pass_env}))

    def _read(self, target: Target) -> _Entry:
        libraries = _digest(*_installed(target))
        if folder := cache.shelf("surveys"):
            with contextlib.suppress(OSError, ValidationError):
                entry = _Entry.model_validate_json((folder / _name(target)).read_bytes())
                if entry.libraries == libraries:
                    return entry
        return _Entry(libraries=libraries)

    def _write(self, program: Program, entry: _Entry) -> None:
        if entry != self._entries[program] and (folder := cache.shelf("surveys")):
            self._entries[program] = entry
            cache.keep(folder / _name(self._targets[program]), entry.model_dump_json().encode())
            cache.trim(folder, _MOST_BYTES)


def _name(target: Target) -> str:
    project = target.project
    return _digest(project.folder, project.scenario.name, target.process, target.is_new) + ".json"


def _installed(target: Target) -> Iterator[object]:
    """Installing or removing a package changes the time of its folder."""
    if isinstance(platform := target.platform, Image):
        yield platform.id
        return
    yield platform.executable
    for folder in platform.import_path:
        if folder.name in ("site-packages", "dist-packages"):
            with contextlib.suppress(OSError):
                yield folder, os.stat(folder).st_mtime_ns


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
