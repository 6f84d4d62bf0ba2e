"""A scenario in the making, with a comment for each key that needs one."""

import copy
import io
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from drillkit.onboarding.typed import Place, extended
from drillkit.scenario.load import load_project
from drillkit.scenario.reading.document import read_document
from drillkit.scenario.reading.text_files import read_text

_WIDTH = 98
_ORDER = (
    *("name", "target", "explore", "services", "model_hosts", "tools", "compare"),
    *("expect_refused", "guesses"),
)
_GO_ON = "Mend that, and `drillkit init` goes on from this file."
_OF_A_TO_DO = "#| "
"""Tells the lines that the next `init` removes from the user's own comments."""


class Attempt(NamedTuple):
    """A change that stays only if a dry run shows that it helps."""

    words: str
    make: Callable[[], object]


class Draft:
    """What the user has typed is never changed or removed, only added to."""

    def __init__(self, name: str) -> None:
        self.data: dict[str, Any] = {"name": name}
        self.heading: list[str] = []
        self.to_do: list[str] = []
        self.set_elsewhere: frozenset[str] = frozenset()
        """The variables that single processes have, as from a Compose file."""
        self._comments: dict[Place, str] = {}
        self._typed_text = ""
        self._typed: dict[str, Any] = {}

    @classmethod
    def read(cls, file: Path) -> Self:
        draft = cls(load_project(file).scenario.name)
        lines = read_text(file, "scenario").split("\n")
        mark = f"{_OF_A_TO_DO}{_GO_ON}"
        end = lines.index(mark) + 1 if mark in lines else 0
        kept = [each for each in lines[:end] if not each.startswith(_OF_A_TO_DO)]
        draft._typed_text = "\n".join(kept + lines[end:])
        draft._typed = read_document(file).data
        draft.data = copy.deepcopy(draft._typed)
        return draft

    def get(self, *place: str) -> Any:
        return _at(self.data, place)

    def items(self, *place: str) -> list[Any]:
        """A list may have been typed as its only item."""
        value = self.get(*place)
        return value if isinstance(value, list) else [] if value is None else [value]

    def is_typed(self, *place: str) -> bool:
        above = (_at(self._typed, place[:depth]) for depth in range(len(place)))
        is_blocked = any(not isinstance(each, dict | None) for each in above)
        return is_blocked or _at(self._typed, place) is not None

    def set(self, *place: str, to: object, why: str = "") -> bool:
        """Returns whether that changed anything."""
        if self.is_typed(*place) or self.get(*place) == to:
            return False
        self._put(place, to, why)
        return True

    def append(self, *place: str, item: object, why: str = "") -> bool:
        """Returns whether the item is new."""
        if is_new := item not in (items := self.items(*place)):
            self._put(place, [*items, item], why)
        return is_new

    def guess(self, key: str) -> None:
        why = (
            "A finding that rests on one of these keys is only a doubt. Check each, and delete "
            "its line here."
        )
        self.append("guesses", item=key, why=why)

    def explain(self, *place: str, why: str) -> None:
        self._comments[place] = why

    def remove(self, *place: str) -> None:
        if place and not self.is_typed(*place) and self.get(*place) is not None:
            section = self.get(*place[:-1])
            del section[place[-1]]
            if not section:
                self.remove(*place[:-1])

    def saved(self) -> Callable[[], None]:
        """Returns what takes back all later changes."""
        data, comments = copy.deepcopy(self.data), dict(self._comments)

        def restore() -> None:
            self.data, self._comments = data, comments

        return restore

    def text(self) -> str:
        to_do = [f"To do: {each}" for each in self.to_do] + [_GO_ON] * bool(self.to_do)
        notes = [*(("# ", x) for x in self.heading), *((_OF_A_TO_DO, x) for x in to_do)]
        heading = "".join(f"{mark}{line}\n" for mark, text in notes for line in _lines(text, 1))
        data = {key: self.data[key] for key in _ORDER if key in self.data} | self.data
        if self._typed_text:
            return heading + extended(self._typed_text, self._typed, data, self._block)
        return heading + self._block(data, ())

    def _put(self, place: Place, value: object, why: str) -> None:
        section = self.data
        for key in place[:-1]:
            section[key] = section = section.get(key) or {}
        section[place[-1]] = value
        if why:
            self.explain(*place, why=why)

    def _block(self, value: Any, place: Place) -> str:
        yaml, stream = YAML(), io.StringIO()
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.width = 10 * _WIDTH
        commented = self._commented(value, place, 0)
        commented.fa.set_block_style()
        yaml.dump(commented, stream)
        return stream.getvalue()

    def _commented(self, value: Any, place: Place, indent: int) -> Any:
        if isinstance(value, list):
            items = CommentedSeq(self._commented(x, (*place, ""), indent + 2) for x in value)
            is_short = len(str(value)) < _WIDTH - 20 and place != ("guesses",)
            if is_short and not any(isinstance(x, dict | list) for x in value):
                items.fa.set_flow_style()
            return items
        if not isinstance(value, dict):
            return value
        mapping = CommentedMap()
        for key, item in value.items():
            mapping[key] = self._commented(item, (*place, key), indent + 2)
            if comment := self._comments.get((*place, key)):
                mapping.yaml_set_comment_before_after_key(
                    key, "\n".join(_lines(comment, 2 * len(place))), indent
                )
        is_a_line = place[-2:] in (("approvals", ""), ("routes", "")) or place[:-1] == ("tools",)
        if is_a_line and len(text := str(value)) < _WIDTH and "[{" not in text:
            mapping.fa.set_flow_style()
        return mapping


def _at(value: Any, place: Place) -> Any:
    for key in place:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _lines(text: str, indent: int) -> list[str]:
    """A comment may quote the target, and a line break or a control character would end it."""
    lines = ("".join(filter(str.isprintable, line)) for line in text.splitlines())
    return [part for line in lines for part in textwrap.wrap(line, _WIDTH - indent)]
