"""Turns OpenAPI's schemas, of 3.0 and 3.1 alike, into JSON Schemas that stand alone."""

from typing import Any

from drillkit.scenario.mistakes import unknown
from drillkit.services.kinds.http.openapi.document import Part

_PLAIN = (
    *("type", "format", "enum", "const", "pattern", "minLength", "maxLength", "multipleOf"),
    *("minimum", "maximum", "minItems", "maxItems", "uniqueItems", "minProperties"),
)
# Documents seldom keep the branches of a oneOf apart, so any one will do.
_LISTS = {"allOf": "allOf", "anyOf": "anyOf", "oneOf": "anyOf", "prefixItems": "prefixItems"}
_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_OF_A_FAILURE = {"error", "errors"}


def example_of(part: Part) -> Any:
    """Of a schema, a media type or a header. None if it has none."""
    named = (each.followed()["value"] for each in part["examples"].entries().values())
    given = (part["example"], *part["examples"].members(), *named)
    return next((each.value for each in given if each.value is not None), None)


class Schemas:
    def __init__(self, is_lean: bool = False) -> None:
        """A lean one has only what is required, and no examples."""
        self._is_lean = is_lean
        self._names: dict[tuple[int, bool], str] = {}
        self._definitions: dict[str, Any] = {}
        self._waiting: list[tuple[str, Part, bool]] = []

    def alone(self, schema: Part) -> dict[str, Any]:
        """Raises ValueError for a reference that leads nowhere."""
        root = self._converted(schema, is_whole=True)
        while self._waiting:
            name, part, is_whole = self._waiting.pop()
            self._definitions[name] = self._converted(part, is_whole)
        return root | {"$defs": self._definitions}

    def _converted(self, schema: Part, is_whole: bool) -> dict[str, Any]:
        """One of an allOf is not whole, so its example may lack fields."""
        example = None if self._is_lean else example_of(schema)
        if example is not None and (is_whole or not isinstance(example, dict)):
            return {"const": example}
        if isinstance(schema["$ref"].value, str):
            return self._reference(schema.followed(), is_whole)
        made = {key: schema[key].value for key in _PLAIN if schema[key].value is not None}
        for kind in (x.value for x in schema["type"].members() or [schema["type"]]):
            if kind is not None and kind not in _TYPES:
                raise ValueError(unknown("type", str(kind), _TYPES))
        for key, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            given = schema[key].value  # In 3.0 it is a flag on the bound.
            if (limit := made.get(bound) if given is True else given) is not None:
                made |= {} if limit is False else {key: limit}
        for key, name in _LISTS.items():
            if members := schema[key].members():
                are_whole = is_whole and (key != "allOf" or len(members) == 1)
                made[name] = [self._converted(each, are_whole) for each in members]
        for key in ("items", "additionalProperties"):
            if isinstance(schema[key].value, dict):
                made[key] = self._converted(schema[key], is_whole=True)
        if self._is_lean and "items" in made:
            made["maxItems"] = made.get("minItems", 0)
        return made | self._fields(schema)

    def _fields(self, schema: Part) -> dict[str, Any]:
        fields = schema["properties"].entries()
        hidden = {name for name, each in fields.items() if each.followed()["writeOnly"].value}
        required = [
            str(x.value) for x in schema["required"].members() if str(x.value) not in hidden
        ]
        optional = set() if self._is_lean else fields.keys() - hidden - _OF_A_FAILURE
        kept = {name: x for name, x in fields.items() if name in optional or name in required}
        properties = {name: self._converted(each, is_whole=True) for name, each in kept.items()}
        return {"properties": properties, "required": required} if fields or required else {}

    def _reference(self, target: Part, is_whole: bool) -> dict[str, Any]:
        if (key := (id(target.value), is_whole)) not in self._names:
            self._names[key] = str(len(self._names))
            self._waiting.append((self._names[key], target, is_whole))
        return {"$ref": f"#/$defs/{self._names[key]}"}
