"""Adds keys to a scenario that a person has typed, and leaves every character of theirs alone."""

import json
import textwrap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

Place = tuple[str, ...]


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


class _AliasesAsTyped(Composer):
    """What is added to an alias must go where the alias stands, and not to its anchor."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.parser.check_event(AliasEvent):
            return super().compose_node(parent, index)
        alias = self.parser.get_event()
        return ScalarNode("tag:yaml.org,2002:str", "", alias.start_mark, alias.end_mark)


def extended(text: str, old: Any, new: Any, render: Callable[[Any, Place], str]) -> str:
    """`old` is what the text means, and `new` that with more keys and items."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _AliasesAsTyped
    text += "\n" * (not text.endswith("\n"))

    def edits(node: Node, old: Any, new: Any, place: Place) -> Iterator[_Edit]:
        if old == new:
            return
        if isinstance(node, MappingNode) and isinstance(new, dict):
            own = {key.value: value for key, value in node.value}
            for key in (each for each in own if each in new):
                yield from edits(own[key], old[key], new[key], (*place, key))
            added: Any = {k: v for k, v in new.items() if k not in own and v != old.get(k)}
        elif isinstance(node, SequenceNode) and node.value:
            added = new[len(old) :]
        elif isinstance(node, MappingNode) and not node.flow_style:
            # A list was typed as its only item, which becomes its first.
            start, end = node.start_mark.index, _end_of_block(text, node)
            first, rest = textwrap.indent(text[start:end], "  ")[2:], render(new[1:], place)
            rest = textwrap.indent(textwrap.dedent(rest), " " * _column(text, node))
            yield _Edit(start, end, f"- {first}{rest}")
            return
        else:
            start, end = node.start_mark.index, node.end_mark.index
            if start == end:  # The key has no value.
                start = end = text.rindex(":", 0, start) + 1
            yield _Edit(start, end, " " * (start == end) + json.dumps(new))
            return
        if added and node.flow_style:
            last = node.value[-1] if node.value else None
            last = last[1] if isinstance(last, tuple) else last
            at = last.end_mark.index if last else node.end_mark.index - 1
            yield _Edit(at, at, ", " * bool(last) + json.dumps(added)[1:-1])
        elif added:
            at, lines = _end_of_block(text, node), textwrap.dedent(render(added, place))
            yield _Edit(at, at, textwrap.indent(lines, " " * _column(text, node)))

    # From the end, and at one spot the outer first, so that the inner comes to stand before it.
    found = list(edits(yaml.compose(text), old, new, ()))[::-1]
    for start, end, addition in sorted(found, key=lambda edit: -edit.start):
        text = text[:start] + addition + text[end:]
    return text


def _column(text: str, node: Node) -> int:
    """Of a block's keys or dashes."""
    if isinstance(node, MappingNode):
        return int(node.value[0][0].start_mark.column)
    dash = text.rindex("-", 0, node.value[0].start_mark.index)
    return dash - text.rfind("\n", 0, dash) - 1


def _end_of_block(text: str, node: Node) -> int:
    """After the line of its last value, since the comments that follow are the next key's."""
    while isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
        last = node.value[-1]
        is_blank = isinstance(last, tuple) and last[1].start_mark.index == last[1].end_mark.index
        node = last[not is_blank] if isinstance(last, tuple) else last
    return text.index("\n", node.end_mark.index - 1) + 1
