"""What a run says of itself, kept in its own checkpoint."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from . import manifest
from .sealing import GuardError, Unreadable, digest, seal, unseal

Entries = dict[str, str]
"""`KIND/NAME` to `TURN SEALED`. Text alone, so that any serialiser gives it back as it was."""

Notes = Mapping[str, str]
"""Text by id."""

MOST_CALLS = 50
"""Each checkpoint holds the whole record, so the log must not grow with the run."""

_TURN_DIGITS = 16


def merge(old: Entries | None, new: Entries | None) -> Entries:
    """The later turn wins, in any order and however often: a subgraph hands back all it got."""
    merged = dict(old or {})
    for key, entry in (new or {}).items():
        merged[key] = max(merged.get(key, ""), entry)
    calls = sorted((entry, key) for key, entry in merged.items() if key.startswith("call/"))
    for _, key in calls[:-MOST_CALLS]:
        del merged[key]
    return merged


class Record:
    def __init__(self, entries: Entries | None = None) -> None:
        self.entries = dict(entries or {})
        self.changes: Entries = {}
        """To be stored together with the step's own writes."""
        self._turn = int(max(self.entries.values(), default="0")[:_TURN_DIGITS])

    @classmethod
    def verified(cls, *stored: object) -> "Record":
        """Raises Unreadable."""
        merged: Entries = {}
        for entries in stored:
            if not isinstance(entries, dict):
                raise Unreadable("the guard's record is damaged")
            for key, entry in entries.items():
                turn, _, sealed = str(entry).partition(" ")
                if unseal(sealed, f"the record {key}")[:2] != [key, turn]:
                    raise Unreadable(f"the record {key} is damaged")
            merged = merge(merged, entries)
        return cls(merged)

    def goal(self, name: str, after: Sequence[str] = (), needs: Sequence[str] = ()) -> None:
        """`needs` are names of tools, or `structured_output`."""
        self._put("goal", name, {"after": _many(after), "needs": _many(needs)})

    def progress(self, goal: str, status: str = "done") -> None:
        self._put("status", goal, status)

    def goals(self) -> dict[str, dict[str, Any]]:
        goals, statuses = self.all("goal"), self.all("status")
        return {
            name: {
                "after": [],
                "needs": [],
                **goals.get(name, {}),
                "status": statuses.get(name, "open"),
            }
            for name in goals | statuses
        }

    def acquired(
        self, name: str, value: object = "", tool: str = "", expires: float | None = None
    ) -> None:
        """`tool` is what uses or releases it, and `expires` a Unix time."""
        self._put("resource", name, {"value": value, "tool": tool, "expires": expires})

    def released(self, name: str) -> None:
        self._put("resource", name, None)

    def decided(self, name: str, value: object) -> None:
        """This also closes an open question of that name."""
        self._put("decision", name, {"value": value})
        if name in self.all("question"):
            self._put("question", name, None)

    def asked(self, name: str, question: str) -> None:
        self._put("question", name, question)

    def adopt(self, written: str | Mapping[str, Any]) -> None:
        """Take in a manifest that a model wrote, in the form of MANIFEST_SCHEMA."""
        decisions, questions, tasks = manifest.parse(written)
        for name, question in questions.items():
            self.asked(name, question)
        for name, value in decisions.items():
            self.decided(name, value)
        for name, status in tasks.items():
            self.progress(name, status)

    def manifest(self) -> str:
        """For the model's prompt."""
        return manifest.in_words(
            self.all("decision"), self.all("question"), self.goals(), self.all("resource")
        )

    def reason(self, tool: str, arguments: Mapping[str, object], why: str) -> None:
        call = {"tool": tool, "arguments": dict(arguments), "why": why}
        self._put("call", digest([tool, call["arguments"]]), call)

    def summary(self, text: str) -> None:
        """How the model that is running sums the work up, for a later one to be held against."""
        self._put("summary", "", text)

    def recall(self, search: Callable[[], Notes], fetch: Callable[[list[str]], Notes]) -> Notes:
        """The anchored notes, and after them what `search` finds. That is anchored in turn."""
        notes = dict(self.anchored(fetch))
        found = {name: text for name, text in search().items() if name not in notes}
        self.anchor(found)
        return notes | found

    def anchor(self, notes: Notes) -> None:
        for name, text in notes.items():
            self._put("note", name, digest(text))

    def unanchor(self, ids: Iterable[str]) -> None:
        for name in _many(ids):
            self._put("note", name, None)

    def anchored(self, fetch: Callable[[list[str]], Notes]) -> Notes:
        anchors = self.all("note")
        notes = fetch(list(anchors)) if anchors else {}
        if lost := [name for name, was in anchors.items() if digest(notes.get(name)) != was]:
            raise GuardError(f"these anchored notes are gone or changed: {', '.join(lost)}")
        return {name: notes[name] for name in anchors}

    def all(self, kind: str) -> dict[str, Any]:
        """By name, the oldest first."""
        own = sorted(entry for key, entry in self.entries.items() if key.startswith(f"{kind}/"))
        opened = (unseal(entry[_TURN_DIGITS + 1 :], "the guard's record") for entry in own)
        return {key.partition("/")[2]: value for key, _, value in opened if value is not None}

    def _put(self, kind: str, name: str, value: object) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a name or id must be text, not {name!r}")
        # By the clock, since a subgraph that a Send starts does not see the earlier turns.
        self._turn = max(self._turn + 1, time.time_ns() // 1000)
        key, turn = f"{kind}/{name}", f"{self._turn:0{_TURN_DIGITS}}"
        self.entries[key] = self.changes[key] = f"{turn} {seal([key, turn, value])}"


def _many(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
