"""A scenario in the making, with a comment for each key that needs one."""

import io
import textwrap
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

_Place = tuple[str, ...]

_WIDTH = 98
_ORDER = ("name", "target", "services", "model_hosts", "tools", "expect_refused")


class Draft:
    def __init__(self, name: str) -> None:
        self.data: dict[str, Any] = {"name": name}
        self.heading: list[str] = []
        self._comments: dict[_Place, str] = {}

    def get(self, *place: str) -> Any:
        value: Any = self.data
        for key in place:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def set(self, *place: str, to: object, why: str = "") -> None:
        section = self.data
        for key in place[:-1]:
            section = section.setdefault(key, {})
        section[place[-1]] = to
        if why:
            self.explain(*place, why=why)

    def append(self, *place: str, item: object, why: str = "") -> bool:
        """Returns whether the item is new."""
        if is_new := item not in (items := self.get(*place) or []):
            self.set(*place, to=[*items, item], why=why)
        return is_new

    def explain(self, *place: str, why: str) -> None:
        self._comments[place] = why

    def remove(self, *place: str) -> None:
        section = self.get(*place[:-1])
        del section[place[-1]]
        if not section:
            self.remove(*place[:-1])

    def text(self) -> str:
        yaml, stream = YAML(), io.StringIO()
        yaml.indent(mapping=2, sequence=4, offset=2)
        yaml.width = _WIDTH
        ordered = {key: self.data[key] for key in _ORDER if key in self.data}
        yaml.dump(self._commented(ordered, ()), stream)
        heading = (f"# {line}\n" for text in self.heading for line in _lines(text, 0))
        return "".join(heading) + stream.getvalue()

    def _commented(self, value: Any, place: _Place) -> Any:
        if isinstance(value, list):
            items = CommentedSeq(self._commented(item, (*place, "")) for item in value)
            if not any(isinstance(item, dict | list) for item in value):
                items.fa.set_flow_style()
            return items
        if not isinstance(value, dict):
            return value
        mapping, indent = CommentedMap(), 2 * len(place)
        for key, item in value.items():
            mapping[key] = self._commented(item, (*place, key))
            if comment := self._comments.get((*place, key)):
                mapping.yaml_set_comment_before_after_key(
                    key, "\n".join(_lines(comment, indent)), indent
                )
        return mapping


def _lines(text: str, indent: int) -> list[str]:
    """A comment may quote the target, and a line break or a control character would end it."""
    lines = ("".join(filter(str.isprintable, line)) for line in text.splitlines())
    return [part for line in lines for part in textwrap.wrap(line, _WIDTH - indent)]
