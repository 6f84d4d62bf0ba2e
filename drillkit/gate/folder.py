"""A gate's folder while it runs: which folders in it are its drills', and how far it has come."""

import contextlib
import itertools
from collections.abc import Collection, Iterator
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.drill.earlier import CannotContinue
from drillkit.options import Options
from drillkit.records.gate import Gate
from drillkit.records.progress import GateProgress
from drillkit.store.folder import GATE, HISTORIES, PROGRESS, ResultFolder, folder_name


class GateFolder:
    def __init__(self, options: Options, locks: contextlib.ExitStack) -> None:
        """Changes nothing yet."""
        self._options, self._locks, self._own = options, locks, ResultFolder(options.out)
        self._locked: dict[str, ResultFolder] = {}
        self._taken = {HISTORIES}
        locks.enter_context(self._own.locked())
        self.unfinished = self._unfinished_gate() if options.continues else None
        self._earlier = [self._lock(name) for name in self._own.drills_of_a_gate()]
        self._progress = self.unfinished or GateProgress(seed=options.seed, merges=options.merges)

    def forget_earlier_gate(self) -> None:
        """With its drills, which this gate may not come to. Those to continue keep their runs."""
        if self.unfinished:
            self._own.forget_gate_verdict()
            for each in self._earlier:
                each.forget_verdict()
        else:
            for each in self._earlier:
                each.forget_earlier_drill()
            self._own.forget_earlier_gate()

    def begin(self, known: Collection[tuple[str, str]]) -> None:
        self._save(known=tuple(sorted(known)))

    def place_for(self, scenario: str) -> Path:
        """It stays locked until the gate is over, whose report is made from it."""
        stem = folder_name(scenario).replace(".", "-").lower()  # so that it is no file of the gate
        choices = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        # With `--out .`, the folder of that name may be the scenario's own.
        free = (x for x in choices if ResultFolder(self._own.path / x).is_free())
        self._taken.add(name := next(x for x in free if x not in self._taken))
        folder = self._lock(name)
        self._save(folders=tuple(dict.fromkeys((*self._progress.folders, name))))
        return folder.path

    def save(self, gate: Gate) -> None:
        self._own.save_gate(gate)

    def mark_finished(self) -> None:
        for each in (self._own, *self._locked.values()):
            each.mark_finished()

    def _lock(self, name: str) -> ResultFolder:
        if name not in self._locked:
            self._locks.enter_context((folder := ResultFolder(self._own.path / name)).locked())
            self._locked[name] = folder
        return self._locked[name]

    def _save(self, **fields: object) -> None:
        self._progress = self._progress.model_copy(update=fields)
        self._own.save_gate_progress(self._progress)

    def _unfinished_gate(self) -> GateProgress | None:
        """None where it was stopped before it had begun."""
        own = self._own
        if progress := own.load_gate_progress():
            if progress.seed != self._options.seed:
                raise CannotContinue(own, f"it has the seed {progress.seed}", "gate")
        elif (own.path / PROGRESS).exists():
            raise SetupError(f"what is unfinished in {own.path} is no gate's")
        elif (own.path / GATE).exists() and (gate := own.load_from(own.path)):
            raise CannotContinue(own, f"it has finished, with the verdict {gate.verdict}", "gate")
        return progress


@contextlib.contextmanager
def open_gate_folder(options: Options) -> Iterator[GateFolder]:
    with contextlib.ExitStack() as locks:
        yield GateFolder(options, locks)
