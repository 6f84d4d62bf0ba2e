"""Copies of crash states, from which a trial can resume without running up to its point again."""

import json
import re
import signal
import stat
import time
from collections.abc import Collection, Container
from typing import TYPE_CHECKING, NamedTuple

from pydantic import JsonValue

from drillkit.common.clocks import STAMP
from drillkit.records.attempts import Attempt
from drillkit.records.history import LANGGRAPH, Ending, Life
from drillkit.records.points import Point
from drillkit.services.ledger import Contents
from drillkit.trial.journal import Journal
from drillkit.workspace.snapshot import BLOCK_BYTES, Snapshot
from drillkit.workspace.workspace import KEPT
from drillkit.workspace.writers import CHECKPOINTER, LOGGING, Write

if TYPE_CHECKING:
    from drillkit.trial.trial_run import TrialRun

_MOST_BYTES = 100_000_000
_BYTES_OF_A_REFERENCE, _BYTES_OF_A_REQUEST = 8, 500
_BESIDE_A_DATABASE = re.compile("-(wal|shm|journal)$")
_MEASURED = re.compile(r"\d\.\d{5}")  # as a reading of the monotonic clock is


class Copy(NamedTuple):
    files: Snapshot
    writes: dict[str, Write]
    ledger: Contents
    life: Life
    """As if it had been killed there."""
    unrecorded: list[Attempt]
    """What only its probe has seen."""


class Copies:
    """Those of one run, by place. Points past the limit of memory get none."""

    def __init__(self) -> None:
        self.by_place: dict[str, Copy] = {}
        self._room = _MOST_BYTES
        self._blocks: set[int] = set()
        self._ledger: tuple[int, Contents] | None = None
        self._states: list[JsonValue] = []
        self._has_held_a_time = False

    def note_states(self, states: Collection[JsonValue]) -> None:
        """At every point, since a later node may clear what an earlier one has stored."""
        if not self._has_held_a_time and self._states != (new := list(states)):
            self._states, text = new, json.dumps(new, ensure_ascii=False)
            text = re.sub(r"\\[nrt]", " ", text)  # A stamp may start a line.
            self._has_held_a_time = bool(STAMP.search(text) or _MEASURED.search(text))

    def can_stand_for_kills_of(self, life: Life) -> bool:
        """Not if any checkpoint may hold a lease, which has run out when a copy is resumed.

        A node's writes are stored before the state shows them, so this goes for the whole run.
        Only a root graph's state is seen, and not what is stored for a subgraph, a @task, a Send
        or another framework's step."""
        is_seen = all(each.framework == LANGGRAPH for each in life.runs) and all(
            each.is_a_plain_node for each in life.tasks
        )
        return is_seen and not (self._has_held_a_time or life.has_failed)

    def take(self, point: Point, files: Snapshot, run: "TrialRun", journal: Journal) -> None:
        if self._room < 0 or self._has_held_a_time:
            return
        life, writes = journal.so_far(time.time()), run.writers.so_far()
        if journal.commits() or not _are_only_checkpoints(files, writes, life.databases, run):
            return
        if not self._ledger or self._ledger[0] != run.ledger.changes:
            self._ledger = run.ledger.changes, run.ledger.contents(run.unchanging)
            self._room -= run.ledger.changes * _BYTES_OF_A_REQUEST
        blocks = {id(x) for each in files.values() if each for x in each.blocks}
        self._room -= len(blocks - self._blocks) * BLOCK_BYTES
        self._room -= (len(blocks) + 3 * len(life.points)) * _BYTES_OF_A_REFERENCE
        self._blocks = blocks
        end = {"ending": Ending.KILLED, "exit_status": -signal.SIGKILL}
        unrecorded = journal.attempts(run.scenario.tools)
        self.by_place[point.place] = Copy(
            files, writes, self._ledger[1], life.model_copy(update=end), unrecorded
        )


def _are_only_checkpoints(
    files: Snapshot, writes: dict[str, Write], databases: Container[str], run: "TrialRun"
) -> bool:
    """Or logs. A copy is resumed late, when a lock or a lease in any other file has run out."""
    if any(y.by not in (CHECKPOINTER, LOGGING) and x not in databases for x, y in writes.items()):
        return False
    outside, inside = str(run.slot.workspace.folder), str(run.writers.inside)
    for path, entry in files.items():
        place = _BESIDE_A_DATABASE.sub("", inside + path.removeprefix(outside))
        is_known = place in writes or place.startswith(f"{inside}/{KEPT}/")
        if entry and not (stat.S_ISDIR(entry.mode) or (stat.S_ISREG(entry.mode) and is_known)):
            return False
    return True
