"""What is wrong with a scenario, in words that say how to put it right."""

import functools
import itertools
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from drillkit.common.errors import SetupError
from drillkit.scenario.reading.document import Document
from drillkit.scenario.reading.scalars import Location
from drillkit.scenario.schema import Scenario

_MOST_SHOWN = 20
_EXPECTED = {
    "dict_type": "keys and values",
    "model_type": "keys and values",
    "model_attributes_type": "keys and values",
    "tuple_type": "a list",
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "int_parsing": "a whole number",
    "float_parsing": "a number",
    "bool_parsing": "true or false",
}


class Mistake(NamedTuple):
    at: Location
    message: str


def refusal(document: Document, mistakes: Iterable[Mistake]) -> SetupError:
    def describe(mistake: Mistake) -> str:
        place = ".".join(map(str, mistake.at)) or ("the file" if document.file else "its top")
        return f"{document.place_of(mistake.at)}: {place}: {mistake.message}"

    first = list(itertools.islice(mistakes, _MOST_SHOWN + 1))
    shown = sorted(first[:_MOST_SHOWN], key=lambda mistake: document.line_of(mistake.at))
    more = [f"{document.place_of()}: and more"] * (len(first) > _MOST_SHOWN)
    return SetupError("\n".join([*map(describe, shown), *more]))


def schema_mistakes(
    error: ValidationError, schema: type[BaseModel] = Scenario
) -> Iterator[Mistake]:
    problems = error.errors()
    strange = [each["loc"] for each in problems if each["type"] == "extra_forbidden"]
    misspelt = {
        (*at[:-1], *_nearest(str(at[-1]), _keys_at(schema, at[:-1])))
        for at in strange[:_MOST_SHOWN]
    }
    for each in problems:
        location, kind, context = each["loc"], each["type"], each.get("ctx", {})
        # Pydantic puts a service's kind into the path, after its name.
        at = location[:2] + location[3:] if location[:1] == ("services",) else location
        at = tuple(part for part in at if part != "[key]")
        if kind == "extra_forbidden":
            yield Mistake(at, unknown("key", str(at[-1]), _keys_at(schema, location[:-1])))
        elif kind == "missing":
            if location not in misspelt:
                yield Mistake(at[:-1], f"the key {at[-1]!r} is missing")
        elif kind == "union_tag_invalid":
            yield Mistake((*at, "kind"), unknown("kind", context["tag"], _service_kinds()))
        elif kind == "union_tag_not_found":
            near = _nearest("kind", each["input"])
            choices = ", ".join(_service_kinds())
            if near:
                yield Mistake((*at, *near), unknown("key", near[0], ["kind"]))
            else:
                yield Mistake(at, f"the key 'kind' is missing; it is one of {choices}")
        elif kind == "literal_error":
            values = context["expected"].split("'")[1::2]
            yield Mistake(at, unknown("value", str(each["input"]), values))
        elif kind in _EXPECTED:
            needs_quotes = kind == "string_type" and isinstance(each["input"], dict | list)
            hint = "; a value with { }, [ ] or ': ' needs quotes" * needs_quotes
            yield Mistake(at, f"expected {_EXPECTED[kind]} here{hint}")
        else:
            yield Mistake(at, each["msg"].removeprefix("Value error, "))


def _nearest(word: str, choices: Iterable[str]) -> list[str]:
    return get_close_matches(word.lower(), list(choices), n=1)


def unknown(what: str, word: str, choices: Collection[str]) -> str:
    if near := _nearest(word, choices):
        return f"unknown {what} {word!r}; did you mean {near[0]!r}?"
    return f"unknown {what} {word!r}; valid here: {', '.join(choices) or 'none'}."


@functools.cache
def _json_schema(schema: type[BaseModel]) -> dict[str, Any]:
    return schema.model_json_schema()


def _service_kinds() -> list[str]:
    services = _json_schema(Scenario)["properties"]["services"]
    return list(services["additionalProperties"]["discriminator"]["mapping"])


def _keys_at(schema: type[BaseModel], location: Location) -> list[str]:
    """The keys that the schema allows at a place that pydantic names."""
    root = _json_schema(schema)

    def resolved(node: dict[str, Any]) -> Any:
        return root["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node

    def choices(node: dict[str, Any]) -> list[Any]:
        node = resolved(node)
        return [x for each in node["anyOf"] for x in choices(each)] if "anyOf" in node else [node]

    nodes = [root]
    for part in location:
        nodes = [each for node in nodes if (inner := _below(node, part)) for each in choices(inner)]
    return next(list(node["properties"]) for node in nodes if "properties" in node)


def _below(node: dict[str, Any], part: str | int) -> Any:
    if "discriminator" in node:
        return {"$ref": node["discriminator"]["mapping"][part]}
    if isinstance(part, int):
        return node.get("items")
    return node.get("properties", {}).get(part) or node.get("additionalProperties")
