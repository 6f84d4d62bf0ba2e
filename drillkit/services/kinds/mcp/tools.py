"""How the scenario's tools behave within one trial."""

import json
from collections import defaultdict
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.records.attempts import Disposition
from drillkit.scenario.templates import as_text, field_of, fill
from drillkit.services.kinds.http.replies import Fresh
from drillkit.services.kinds.mcp.keys import ServedTool

Arguments = dict[str, JsonValue]


class Result(NamedTuple):
    value: JsonValue
    disposition: Disposition
    created: str | None = None

    @property
    def is_an_error(self) -> bool:
        return self.disposition in (Disposition.REJECTED, Disposition.KEY_CONFLICT)


def key_in(tool: ServedTool, arguments: Arguments) -> str | None:
    key = field_of(arguments, tool.idempotency_field) if tool.idempotency_field else None
    return None if key in (None, "") else as_text(key)


class Tools:
    def __init__(self) -> None:
        self._first: dict[tuple[str, str], tuple[Arguments, Result]] = {}
        self._made: defaultdict[str, list[Arguments]] = defaultdict(list)

    def call(self, name: str, tool: ServedTool, arguments: Arguments) -> Result:
        import jsonschema  # type: ignore[import-untyped]  # slow to import

        errors = jsonschema.Draft202012Validator(tool.input_schema).iter_errors(arguments)
        if error := next(errors, None):
            return Result(f"invalid arguments: {error.message}", Disposition.REJECTED)
        if tool.is_a_read:
            return self._read(name, tool, arguments)
        key = json.dumps(arguments, sort_keys=True) if tool.idempotent else key_in(tool, arguments)
        if key is None:
            return self._apply(name, tool, arguments)
        if (name, key) not in self._first:
            self._first[name, key] = arguments, self._apply(name, tool, arguments)
            return self._first[name, key][1]
        first, result = self._first[name, key]
        if first != arguments:
            return Result("this key was first used with other arguments", Disposition.KEY_CONFLICT)
        return result if tool.idempotent else result._replace(disposition=Disposition.REPLAYED)

    def _read(self, name: str, tool: ServedTool, arguments: Arguments) -> Result:
        """An id in its reply is the same each time, as that of a thing which was always there."""
        items: list[JsonValue] = [
            item
            for item in self._made[tool.lists or ""]
            if all(item.get(field, value) == value for field, value in arguments.items())
        ]
        usual: JsonValue = {"items": "${items}"} if tool.lists else {}
        fresh = Fresh(name + json.dumps(arguments, sort_keys=True))
        reply = _filled(usual if tool.reply is None else tool.reply, arguments, fresh, items)
        return Result(reply, Disposition.READ)

    def _apply(self, name: str, tool: ServedTool, arguments: Arguments) -> Result:
        template: JsonValue = {"id": "${id}"} if tool.reply is None else tool.reply
        reply = _filled(template, arguments, fresh := Fresh(), [])
        self._made[name].append(arguments | reply if isinstance(reply, dict) else arguments)
        return Result(reply, Disposition.APPLIED, fresh.created)


def _filled(
    template: JsonValue, arguments: Arguments, fresh: Fresh, items: list[JsonValue]
) -> JsonValue:
    def value_of(name: str) -> JsonValue:
        value = field_of({"arguments": arguments, "items": items}, name)
        return fresh.get(name) if value is None else value

    return fill(template, value_of)
