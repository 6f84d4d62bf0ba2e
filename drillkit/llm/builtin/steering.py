"""What a path asks of the built-in model for one question, and what else it could have asked.

A choice goes by the node and the turn of the conversation, and by nothing that a process
remembers. So a question that is asked again after a kill is steered as it was before.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from urllib.parse import quote

from pydantic import JsonValue

from drillkit.records.paths import CALL, NO_CALL, Decision, as_option, value_of

SAY = "say"
_OF_A_QUESTION = 6


class Steering:
    def __init__(
        self,
        choices: Mapping[str, str] | None = None,
        node: str = "",
        turn: int = 0,
        gist: str = "",
    ) -> None:
        self._choices, self._node, self._turn = choices or {}, node, turn
        self._question = f"{node}@{gist[:_OF_A_QUESTION]}"
        self._offered: dict[tuple[str, str], Decision] = {}
        self._taken: defaultdict[str, set[str]] = defaultdict(set)
        self._in_any_turn: set[str] = set()

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return tuple(
            each.model_copy(
                update={"options": tuple(x for x in each.options if x not in self._taken[slot])}
            )
            for (slot, _), each in self._offered.items()
        )

    def calls(self, offered: Collection[str]) -> list[str] | None:
        """`a+b,c` calls two tools at once, then a third, and then none. None if not steered."""
        if option := self._choices.get(self._narrow_key(CALL)):
            return _names(option)
        for first in range(self._turn, -1, -1):
            plan = self._choices.get(f"{self._node}:{first}:{CALL}", "")
            turns = [_names(each) for each in plan.split(",")]
            if all(name in offered for names in turns for name in names):
                return next(iter(turns[self._turn - first :]), [])
        return None

    def calling(self, tool: str) -> None:
        """A tool that the model is free to call has its arguments steered in whichever turn."""
        self._in_any_turn.add(tool)

    def option(self, slot: str) -> str | None:
        return self._choices.get(self._narrow_key(slot), self._choices.get(self._key(slot)))

    def values(self, slot: str) -> list[JsonValue]:
        """One, or none."""
        return [] if (option := self.option(slot)) is None else [value_of(option)]

    def offer(
        self, slot: str, kind: Any, options: Iterable[JsonValue] = (), field: str = ""
    ) -> None:
        known = self._offered.get((slot, kind))
        texts = (*(known.options if known else ()), *map(as_option, options))
        self._offered[slot, kind] = Decision(
            key=self._key(slot),
            narrow_key=self._narrow_key(slot),
            node=self._node,
            kind=kind,
            field=field,
            options=tuple(dict.fromkeys(texts)),
        )

    def took(self, slot: str, value: JsonValue) -> None:
        if not isinstance(value, dict | list):
            self._taken[slot].add(as_option(value))

    def _key(self, slot: str) -> str:
        tool, dot, _ = slot.partition(".")
        turn = "" if dot and tool in self._in_any_turn else f"{self._turn}:"
        return f"{self._node}:{turn}{_in_a_key(slot)}"

    def _narrow_key(self, slot: str) -> str:
        return f"{self._question}:{_in_a_key(slot)}"


def _names(step: str) -> list[str]:
    return [] if step == NO_CALL else step.split("+")


def _in_a_key(slot: str) -> str:
    return quote(slot, safe="[]?", errors="backslashreplace")
