"""What is wrong with a scenario, in words that say how to put it right."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from pydantic import JsonValue, ValidationError

from drillkit.scenario.document import Location
from drillkit.scenario.schema import GATEWAY, GATEWAY_OFFERS, HttpService, Scenario
from drillkit.scenario.templates import references

_EXPECTED = {
    "dict_type": "keys and values",
    "model_type": "keys and values",
    "model_attributes_type": "keys and values",
    "tuple_type": "a list",
    "string_type": "text",
    "int_parsing": "a whole number",
    "float_parsing": "a number",
    "bool_parsing": "true or false",
}


class Mistake(NamedTuple):
    at: Location
    message: str


def schema_mistakes(error: ValidationError) -> Iterator[Mistake]:
    problems = error.errors()
    misspelt = {
        (*each["loc"][:-1], *_nearest(str(each["loc"][-1]), _keys_at(each["loc"][:-1])))
        for each in problems
        if each["type"] == "extra_forbidden"
    }
    for each in problems:
        location, kind, context = each["loc"], each["type"], each.get("ctx", {})
        # Pydantic puts a service's kind into the path, after its name.
        at = location[:2] + location[3:] if location[:1] == ("services",) else location
        at = tuple(part for part in at if part != "[key]")
        if kind == "extra_forbidden":
            yield Mistake(at, _unknown("key", str(at[-1]), _keys_at(location[:-1])))
        elif kind == "missing":
            if location not in misspelt:
                yield Mistake(at[:-1], f"the key {at[-1]!r} is missing")
        elif kind == "union_tag_invalid":
            yield Mistake((*at, "kind"), _unknown("kind", context["tag"], _service_kinds()))
        elif kind == "union_tag_not_found":
            near = _nearest("kind", each["input"])
            choices = ", ".join(_service_kinds())
            if near:
                yield Mistake((*at, *near), _unknown("key", near[0], ["kind"]))
            else:
                yield Mistake(at, f"the key 'kind' is missing; it is one of {choices}")
        elif kind == "literal_error":
            values = context["expected"].split("'")[1::2]
            yield Mistake(at, _unknown("value", str(each["input"]), values))
        elif kind in _EXPECTED:
            yield Mistake(at, f"expected {_EXPECTED[kind]} here")
        else:
            yield Mistake(at, each["msg"].removeprefix("Value error, "))


def reference_mistakes(scenario: Scenario) -> Iterator[Mistake]:
    """Each `${…}` or model that names nothing."""
    yield from _model_mistakes(scenario)
    known = [f"{name}.{offer}" for name, spec in scenario.services.items() for offer in spec.offers]
    known += [f"{GATEWAY}.{offer}" for offer in GATEWAY_OFFERS]
    texts: dict[Location, Iterable[str]] = {}
    for key, section in (("target", scenario.target), ("swap", scenario.swap)):
        if section:
            texts |= {
                (key, "command"): section.command or (),
                (key, "resume"): section.resume or (),
            }
            texts |= {(key, "env", name): [value] for name, value in section.env.items()}
    for at, words in texts.items():
        for name in (name for word in words for name in references(word) if name not in known):
            hint = "" if "." in name else " To pass on one of your own variables, use pass_env."
            yield Mistake(at, _unknown("reference", name, known) + hint)
    for service, spec in scenario.services.items():
        for index, route in enumerate(spec.routes if isinstance(spec, HttpService) else ()):
            for name in _reply_references(route.reply):
                if name != "id" and not name.startswith("body."):
                    at = ("services", service, "routes", index, "reply")
                    yield Mistake(at, _unknown("reference", name, ["id", "body.FIELD"]))


def _model_mistakes(scenario: Scenario) -> Iterator[Mistake]:
    if GATEWAY in scenario.services:
        yield Mistake(("services", GATEWAY), "this is the name of the models' stand-in")
    if swap := scenario.swap:
        changes = {
            ("swap",): (swap, list(scenario.models)),
            ("swap", "embeddings"): (swap.embeddings, list(scenario.embeddings)),
        }
        for at, (change, models) in changes.items():
            for key, name in (("from", change.old), ("to", change.new)):
                if name is not None and name not in models:
                    yield Mistake((*at, key), _unknown("model", name, models))


def _reply_references(reply: JsonValue) -> list[str]:
    if isinstance(reply, dict | list):
        parts = reply.values() if isinstance(reply, dict) else reply
        return [name for part in parts for name in _reply_references(part)]
    return references(reply) if isinstance(reply, str) else []


def _nearest(word: str, choices: Iterable[str]) -> list[str]:
    return get_close_matches(word.lower(), list(choices), n=1)


def _unknown(what: str, word: str, choices: list[str]) -> str:
    if near := _nearest(word, choices):
        return f"unknown {what} {word!r}; did you mean {near[0]!r}?"
    return f"unknown {what} {word!r}; valid here: {', '.join(choices) or 'none'}."


def _service_kinds() -> list[str]:
    services = Scenario.model_json_schema()["properties"]["services"]
    return list(services["additionalProperties"]["discriminator"]["mapping"])


def _keys_at(location: Location) -> list[str]:
    """The keys that the schema allows at a place that pydantic names."""
    root = Scenario.model_json_schema()

    def resolved(node: dict[str, Any]) -> Any:
        return root["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node

    node = root
    for part in location:
        if "discriminator" in node:
            node = {"$ref": node["discriminator"]["mapping"][part]}
        elif "properties" in node:
            node = node["properties"][part]
        else:
            node = node.get("items") or node["additionalProperties"]
        node = resolved(node.get("anyOf", [node])[0])
    return list(node["properties"])
