"""A server's OpenAPI document, as the operations that a client could call."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from drillkit.llm.builtin.wording import words_of

Schema = dict[str, Any]

_BODIES = {
    "application/json": "json",
    "application/x-www-form-urlencoded": "form",
    "multipart/form-data": "form",
}
_REFERENCE = "#/components/schemas/"
_DEEPEST_FIELD = 3


class Operation(NamedTuple):
    method: str
    path: str
    body_key: str | None
    """`json` or `form`, if it takes a body."""
    body: Schema
    parameters: list[Schema]
    reply: Schema
    needs_a_login: bool

    @property
    def words(self) -> list[str]:
        """Of its path, without the parameters."""
        return words_of("/".join(x for x in self.path.split("/") if "{" not in x))

    @property
    def fields(self) -> dict[str, Schema]:
        return fields_of(self.body)

    @property
    def reply_fields(self) -> list[str]:
        """As `token.access_token`, the outer ones first."""
        return sorted(_leaves(self.reply, ()), key=lambda path: path.count("."))


def operations_in(document: Any) -> list[Operation]:
    definitions = _moved(document.get("components", {}).get("schemas", {}))

    def whole(schema: Any) -> Schema:
        return _resolved(_moved(schema or {}) | {"$defs": definitions})

    found = []
    for path, methods in document.get("paths", {}).items():
        for method, keys in ((x, methods[x]) for x in ("get", "post") if x in methods):
            content = keys.get("requestBody", {}).get("content", {})
            kind = next((each for each in _BODIES if each in content), None)
            replies = (x for status, x in keys.get("responses", {}).items() if status[0] == "2")
            first: Schema = next(replies, {})
            reply = first.get("content", {}).get("application/json", {})
            parameters = [
                x | {"schema": whole(x.get("schema"))} for x in keys.get("parameters", ())
            ]
            has_a_header = any(x["name"].lower() == "authorization" for x in parameters)
            found.append(
                Operation(
                    method.upper(),
                    path,
                    _BODIES.get(kind or ""),
                    whole(content[kind].get("schema") if kind else None),
                    parameters,
                    whole(reply.get("schema")),
                    bool(keys.get("security", document.get("security"))) or has_a_header,
                )
            )
    return found


def fields_of(schema: Schema) -> dict[str, Schema]:
    return {name: part_of(schema, x) for name, x in schema.get("properties", {}).items()}


def part_of(whole: Schema, part: Any) -> Schema:
    return _resolved((part if isinstance(part, dict) else {}) | {"$defs": whole.get("$defs", {})})


def _resolved(schema: Schema) -> Schema:
    """What it refers to; and of an optional value, the kind that is not null."""
    definitions = schema["$defs"]
    kinds = [x for x in schema.get("anyOf") or schema.get("allOf") or () if x.get("type") != "null"]
    if len(kinds) == 1:
        schema = {k: v for k, v in schema.items() if k not in ("anyOf", "allOf")} | kinds[0]
    named = definitions.get(schema.get("$ref", "").rpartition("/")[2])
    return {k: v for k, v in schema.items() if k != "$ref"} | named if named else schema


def _leaves(schema: Schema, above: tuple[str, ...]) -> Iterator[str]:
    for name, part in fields_of(schema).items():
        if "properties" not in part:
            yield ".".join((*above, name))
        elif len(above) + 1 < _DEEPEST_FIELD:
            yield from _leaves(part, (*above, name))


def _moved(value: Any) -> Any:
    """With references into `$defs`, where JSON Schema keeps what OpenAPI has in `components`."""
    if isinstance(value, dict):
        return {key: _moved(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item) for item in value]
    is_a_reference = isinstance(value, str) and value.startswith(_REFERENCE)
    return value.replace(_REFERENCE, "#/$defs/") if is_a_reference else value
