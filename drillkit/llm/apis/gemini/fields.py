"""Gemini's bodies are protocol buffers: a key has two spellings, and schemas have a dialect."""

import re

from drillkit.llm.conversation import Json
from drillkit.llm.formats.reading import get, objects, without

_COUNTS = re.compile("(min|max)(Items|Length|Properties)")


def camel(holder: Json) -> Json:
    """Only the outer keys: those further in may be the user's."""
    return {
        re.sub("_([a-z])", lambda found: found[1].upper(), key): value
        for key, value in without(holder, ()).items()
    }


def section(holder: Json, key: str) -> Json:
    return camel(get(holder, key, Json()))


def sections(holder: Json, key: str) -> list[Json]:
    """One may stand for a list of one."""
    given = [holder[key]] if isinstance(holder.get(key), dict) else objects(holder, key)
    return [*map(camel, given)]


def schema_in(holder: Json, plain: str, dialect: str) -> Json | None:
    """The JSON Schema that is given under either key."""
    if plain in holder:
        return get(holder, plain, Json())
    return _as_json_schema(section(holder, dialect)) if dialect in holder else None


def _as_json_schema(given: Json) -> Json:
    schema = without(given, ("type", "nullable", "propertyOrdering", "ref", "defs"))
    if (kind := get(given, "type", "").lower()) not in ("", "type_unspecified"):
        schema["type"] = kind
    for own, key in (("properties", "properties"), ("defs", "$defs")):
        if named := get(given, own, Json()):
            schema[key] = {name: _as_json_schema(section(named, name)) for name in named}
    if "items" in given:
        schema["items"] = _as_json_schema(section(given, "items"))
    if "anyOf" in given:
        schema["anyOf"] = [*map(_as_json_schema, sections(given, "anyOf"))]
    if "ref" in given:
        schema["$ref"] = get(given, "ref", "").replace("#/defs/", "#/$defs/")
    # 64-bit numbers may come as text, and an enum's values always do.
    schema |= {key: int(str(x)) for key, x in given.items() if _COUNTS.fullmatch(key)}
    if kind == "integer" and "enum" in given:
        schema["enum"] = [int(str(each)) for each in get(given, "enum", list[object]())]
    return {"anyOf": [schema, {"type": "null"}]} if given.get("nullable") else schema
