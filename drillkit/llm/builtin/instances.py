"""Makes up a value for a JSON Schema. A validator has the last word on every part of it."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from jsonschema import exceptions, validators  # type: ignore[import-untyped]
from pydantic import JsonValue
from referencing import Registry
from referencing.exceptions import Unresolvable

from drillkit.llm.builtin import scalars
from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.conversation import Json

Schema = Json | bool

_MOST_CHECKS = 20_000
_TRIES = 6
_FULL_DEPTH = 4  # Below it, only what is required.
_USES_OF_A_REFERENCE = 2  # On one path; this is what ends recursion.
_LONGEST = 100_000
_IMPLIED_TYPES = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems", "minItems"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
# A request's schema is not checked first: clients send many that are slightly off, and usable.
_MALFORMED = (
    *(ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError),
    *(re.error, exceptions.UnknownType, Unresolvable),
)


class Unsatisfied(Exception):
    pass


def instance_of(schema: Json, chooser: Chooser, is_late: bool) -> JsonValue:
    try:
        for value in _Maker(schema, is_late).values(schema, _Place(chooser)):
            return value
    except _MALFORMED as error:
        raise Unsatisfied from error
    raise Unsatisfied


@dataclass(frozen=True)
class _Place:
    chooser: Chooser
    name: str = ""
    depth: int = 0
    references: tuple[str, ...] = ()

    def inside(self, name: str, offset: int) -> "_Place":
        return _Place(self.chooser.at(name).shifted(offset), name, self.depth + 1, self.references)


class _Maker:
    def __init__(self, root: Json, is_late: bool) -> None:
        self._root, self._is_late, self._checks = root, is_late, 0
        dialect = validators.validator_for(root, default=validators.Draft202012Validator)
        # With its default registry, the validator would fetch a remote $ref.
        self._validator = dialect(root, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)

    def values(self, schema: Schema, place: _Place) -> Iterator[JsonValue]:
        validator = self._validator.evolve(schema=schema)

        def fits(value: JsonValue) -> bool:
            self._checks += 1
            if self._checks > _MOST_CHECKS:
                raise Unsatisfied
            return bool(validator.is_valid(value))

        for branch, there in self._branches(schema, place):
            yield from filter(fits, self._attempts(branch, there, fits))

    def _branches(self, schema: Schema, place: _Place) -> Iterator[tuple[Json, _Place]]:
        """The ways to meet a schema, each with no reference or combination at its top."""
        if isinstance(schema, bool):
            yield from [({}, place)] * schema
            return
        keyword = next((x for x in ("$ref", "allOf", "anyOf", "oneOf") if x in schema), None)
        if keyword is None:
            yield schema, place
            return
        given, rest = schema[keyword], {key: x for key, x in schema.items() if key != keyword}
        if keyword == "$ref":
            if place.references.count(given) == _USES_OF_A_REFERENCE:
                return
            place = replace(place, references=(*place.references, given))
            ways = [_merge(self._resolve(given), rest)]
        elif keyword == "allOf":
            ways = [_merge(given[0], rest | {"allOf": given[1:]}) if given else rest]
        elif all(isinstance(each, dict) and "const" in each for each in given):
            ways = [rest | {"enum": [each["const"] for each in given]}]
        else:
            nulls = [x for x in given if isinstance(x, dict) and x.get("type") == "null"]
            others = place.chooser.at(keyword).order([x for x in given if x not in nulls])
            ways = [_merge(each, rest) for each in others + nulls]
        for way in ways:
            yield from self._branches(way, place)

    def _resolve(self, reference: str) -> Any:
        document, *steps = unquote(reference).split("/")
        if document != "#":
            raise Unsatisfied
        return functools.reduce(_step_into, steps, self._root)

    def _attempts(self, schema: Json, place: _Place, fits: scalars.Fits) -> Iterator[JsonValue]:
        def choices(options: list[JsonValue]) -> list[JsonValue]:
            fitting = list(filter(fits, options))
            return scalars.choices(fitting, place.name, place.chooser, self._is_late)

        if "const" in schema or "enum" in schema:
            yield from choices([schema["const"]] if "const" in schema else schema["enum"])
            return
        if max(schema.get("minLength", 0), schema.get("minItems", 0)) > _LONGEST:
            return
        for kind in sorted(_types(schema), key=lambda kind: kind == "null"):
            match kind:
                case "object":
                    yield from self._objects(schema, place)
                case "array":
                    yield from self._arrays(schema, place)
                case "string":
                    yield from scalars.strings(schema, place.name, place.chooser, fits)
                case "integer" | "number":
                    typed = schema | {"type": kind}
                    yield from scalars.numbers(typed, place.name, place.chooser, fits)
                case "boolean":
                    yield from choices([True, False])
                case "null":
                    yield None
        if schema.get("nullable"):
            yield None

    def _objects(self, schema: Json, place: _Place) -> Iterator[JsonValue]:
        properties, required = schema.get("properties", {}), schema.get("required", [])
        other = schema.get("additionalProperties", True)
        optional = [name for name in properties if name not in required]
        is_mapping = isinstance(other, dict) and not properties
        least = max(schema.get("minProperties", 0), is_mapping)
        optional += ["note" + "s" * n for n in range(least - len(optional) - len(required))]
        if place.depth >= _FULL_DEPTH:
            optional = optional[:least]
        for offset in range(_TRIES):
            made: Json = {}
            for name in (*required, *optional):
                values = self.values(properties.get(name, other), place.inside(name, offset))
                made.update((name, value) for value in itertools.islice(values, 1))
                if name in required and name not in made:
                    return
            kept = list(made)[: schema.get("maxProperties")]
            yield {name: made[name] for name in (*properties, *kept) if name in kept}
            if len(made) > len(required):
                yield {name: made[name] for name in required}

    def _arrays(self, schema: Json, place: _Place) -> Iterator[JsonValue]:
        leading, other = schema.get("prefixItems", []), schema.get("items", True)
        if "contains" in schema and not leading:
            leading = [_merge(other, schema["contains"])]
        usual = len(leading) or (2 if place.depth < _FULL_DEPTH else 0)
        length = int(min(max(usual, schema.get("minItems", 0)), schema.get("maxItems", _LONGEST)))
        for offset in range(_TRIES):
            made: list[JsonValue] = []
            for index in range(length):
                # Shifting the choice, and not drawing it anew, keeps neighbours apart.
                there = place.inside(place.name, offset + index)
                values = self.values(leading[index] if index < len(leading) else other, there)
                if schema.get("uniqueItems"):
                    values = (value for value in values if value not in made)
                made += itertools.islice(values, 1)
                if len(made) == index:
                    break
            if len(made) < schema.get("minItems", 0):
                return
            yield made


def _types(schema: Json) -> list[str]:
    implied = (kind for kind, signs in _IMPLIED_TYPES.items() if schema.keys() & signs)
    given = schema.get("type") or next(implied, "string")
    return [given] if isinstance(given, str) else given


def _step_into(value: Any, step: str) -> Any:
    key = step.replace("~1", "/").replace("~0", "~")
    return value[int(key) if isinstance(value, list) else key]


def _merge(one: Schema, other: Schema) -> Schema:
    """Near enough to both; what it gets wrong, the validator turns down."""
    if isinstance(one, bool) or isinstance(other, bool):
        return other if one is True else one if other is True else False
    merged = one | other
    for key in one.keys() & other.keys():
        mine, theirs = one[key], other[key]
        if key == "properties":
            shared = {x: {"allOf": [mine[x], theirs[x]]} for x in mine if x in theirs}
            merged[key] = mine | theirs | shared
        elif key in ("required", "allOf"):
            merged[key] = mine + [each for each in theirs if each not in mine]
        elif key in ("items", "additionalProperties"):
            merged[key] = {"allOf": [mine, theirs]}
        elif key.startswith(("min", "exclusiveMin")):
            merged[key] = max(mine, theirs)
        elif key.startswith(("max", "exclusiveMax")):
            merged[key] = min(mine, theirs)
        elif key == "type":
            merged[key] = [*_types(one), *_types(other)]
    if deferred := [{x: one[x]} for x in ("$ref", "anyOf", "oneOf") if x in one and x in other]:
        merged["allOf"] = [*merged.get("allOf", ()), *deferred]
    return merged
