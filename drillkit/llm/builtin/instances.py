"""Makes up a value for a JSON Schema. A validator has the last word on every part of it."""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from pydantic import JsonValue

from drillkit.llm.builtin import scalars
from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.builtin.mentions import Mentions
from drillkit.llm.builtin.prose_schemas import with_bounds
from drillkit.llm.builtin.steering import Steering
from drillkit.llm.builtin.wording import COUNTING, suggests
from drillkit.llm.conversation import Json

Schema = Json | bool

_MOST_CHECKS = 20_000
_TRIES = 6
_FULL_DEPTH = 4  # Below it, only what is required.
_USES_OF_A_REFERENCE = 2  # On one path; this is what ends recursion.
_LONGEST = 100_000
_LENGTHS = (0, 1, 3)  # that a list can be steered to
_IMPLIED_TYPES = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems", "minItems"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_SIGNS = [sign for signs in _IMPLIED_TYPES.values() for sign in signs]
# A request's schema is not checked first: clients send many that are slightly off, and usable.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Unsatisfied(Exception):
    pass


@dataclass(frozen=True)
class Guide:
    """What is known of a value beside its schema."""

    tool: str = ""
    about: str = ""
    """The tool's description."""
    pins: Mapping[str, JsonValue] = field(default_factory=dict)
    steering: Steering = field(default_factory=Steering)
    mentions: Mentions = field(default_factory=Mentions)
    ranked: Mapping[str, list[JsonValue]] = field(default_factory=dict)
    """Answers that the prompt asks for, by slot and best first."""

    def pinned(self, slot: str) -> list[JsonValue]:
        """`cents` pins every field of that name, and `refund.cents` that of one tool."""
        return [value for name, value in self.pins.items() if f".{slot}".endswith(f".{name}")][:1]


def instance_of(
    schema: Json, chooser: Chooser, is_late: bool, guide: Guide | None = None
) -> JsonValue:
    # Slow to import, and many drills make up no value.
    from jsonschema.exceptions import UnknownType  # type: ignore[import-untyped]
    from referencing.exceptions import Unresolvable

    guide = guide or Guide()
    try:
        for value in _Maker(schema, is_late, guide).values(schema, _Place(chooser, guide.tool)):
            return value
    except (*_MALFORMED, re.error, UnknownType, Unresolvable) as error:
        raise Unsatisfied from error
    raise Unsatisfied


@dataclass(frozen=True)
class _Place:
    chooser: Chooser
    slot: str
    """Its names from the top, with dots between them. The items of a list share one."""
    name: str = ""
    depth: int = 0
    references: tuple[str, ...] = ()

    def inside(self, name: str, offset: int, is_an_item: bool = False) -> "_Place":
        slot = f"{self.slot}[]" if is_an_item else f"{self.slot}.{name}"
        chooser = self.chooser.at(name).shifted(offset)
        return _Place(chooser, slot, name, self.depth + 1, self.references)


class _Maker:
    def __init__(self, root: Json, is_late: bool, guide: Guide) -> None:
        from jsonschema import validators  # type: ignore[import-untyped]
        from referencing import Registry

        self._root, self._is_late, self._checks = root, is_late, 0
        self._guide, self._steering = guide, guide.steering
        dialect = validators.validator_for(root, default=validators.Draft202012Validator)
        # With its default registry, the validator would fetch a remote $ref.
        self._validator = dialect(root, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)

    def values(self, schema: Schema, place: _Place) -> Iterator[JsonValue]:
        schema = schema if isinstance(schema, bool) else with_bounds(schema)
        validator = self._validator.evolve(schema=schema)

        def fits(value: JsonValue) -> bool:
            self._checks += 1
            if self._checks > _MOST_CHECKS:
                raise Unsatisfied
            return bool(validator.is_valid(value))

        if pinned := self._guide.pinned(place.slot):
            yield from filter(fits, pinned)
            return
        if place.depth:
            self._steering.offer(place.slot, "shape", filter(fits, (None, "")), place.name)
        if ranked := list(filter(fits, self._guide.ranked.get(place.slot, ()))):
            self._steering.offer(place.slot, "choice", ranked, place.name)
        made = (
            value
            for branch, there in self._branches(schema, place)
            for value in self._attempts(with_bounds(branch), there, fits)
        )
        steered = self._steering.values(place.slot)
        for value in filter(fits, itertools.chain(steered, ranked, made)):
            self._steering.took(place.slot, value)
            yield value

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
            others = self._in_turn([x for x in given if x not in nulls], place, keyword)
            ways = [_merge(each, rest) for each in others + nulls]
        for way in ways:
            yield from self._branches(way, place)

    def _in_turn(self, branches: list[Json], place: _Place, keyword: str) -> list[Json]:
        """A Decimal is a number or a string, and not every string will do."""
        ordered = sorted(place.chooser.at(keyword).order(branches), key=_is_any_text)
        if len(branches) > 1 and not any(map(_is_any_text, branches)):
            slot = f"{place.slot}?"
            wanted = [x for at, x in enumerate(branches) if at in self._steering.values(slot)]
            ordered = [*wanted, *ordered]
            self._steering.offer(slot, "choice", range(len(branches)), place.name)
            self._steering.took(slot, branches.index(ordered[0]))
        return ordered

    def _resolve(self, reference: str) -> Any:
        document, *steps = unquote(reference).split("/")
        if document != "#":
            raise Unsatisfied
        return functools.reduce(_step_into, steps, self._root)

    def _attempts(self, schema: Json, place: _Place, fits: scalars.Fits) -> Iterator[JsonValue]:
        def choices(options: list[JsonValue]) -> list[JsonValue]:
            fitting = list(filter(fits, options))
            self._steering.offer(place.slot, "choice", fitting, place.name)
            return scalars.choices(fitting, place.name, place.chooser, self._is_late)

        if "const" in schema or "enum" in schema:
            yield from choices([schema["const"]] if "const" in schema else schema["enum"])
            return
        if max(schema.get("minLength", 0), schema.get("minItems", 0)) > _LONGEST:
            return
        if not schema.keys() & {"type", *_SIGNS} and suggests(place.name, COUNTING):
            schema = schema | {"type": "integer"}  # Ollama's SDK drops the type of `int | None`.
        for kind in sorted(_types(schema), key=lambda kind: kind == "null"):
            match kind:
                case "object":
                    yield from self._objects(schema, place)
                case "array":
                    yield from self._arrays(schema, place)
                case "string":
                    yield from self._mentioned(schema | {"type": kind}, place, fits)
                    yield from scalars.strings(schema, place.name, place.chooser, fits)
                case "integer" | "number":
                    typed = schema | {"type": kind}
                    yield from self._mentioned(typed, place, fits)
                    yield from scalars.numbers(typed, place.name, place.chooser, fits)
                case "boolean":
                    yield from choices([True, False])
                case "null":
                    yield None
        if schema.get("nullable"):
            yield None

    def _mentioned(self, schema: Json, place: _Place, fits: scalars.Fits) -> list[JsonValue]:
        kind = "text" if schema["type"] == "string" else "number"
        self._steering.offer(place.slot, kind, field=place.name)
        found = self._guide.mentions.of(place.name, schema, self._guide.about)
        return list(filter(fits, found))[place.chooser.offset :]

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
                there = place.inside(name, offset)
                if name not in required and self._is_left_out(there):
                    continue
                values = self.values(properties.get(name, other), there)
                made.update((name, value) for value in itertools.islice(values, 1))
                if name not in made and (name in required or self._guide.pinned(there.slot)):
                    return
            kept = list(made)[: schema.get("maxProperties")]
            yield {name: made[name] for name in (*properties, *kept) if name in kept}
            if len(made) > len(required):
                yield {name: made[name] for name in required}

    def _is_left_out(self, place: _Place) -> bool:
        self._steering.offer(place.slot, "shape", [None], place.name)
        return self._steering.values(place.slot) == [None] and not self._guide.pinned(place.slot)

    def _arrays(self, schema: Json, place: _Place) -> Iterator[JsonValue]:
        leading, other = schema.get("prefixItems", []), schema.get("items", True)
        if "contains" in schema and not leading:
            leading = [_merge(other, schema["contains"])]
        usual = len(leading) or (2 if place.depth < _FULL_DEPTH else 0)
        slot = f"{place.slot}[]?"
        self._steering.offer(slot, "shape", (x for x in _LENGTHS if x != usual), place.name)
        usual = next((x for x in _LENGTHS if x in self._steering.values(slot)), usual)
        length = int(min(max(usual, schema.get("minItems", 0)), schema.get("maxItems", _LONGEST)))
        for offset in range(_TRIES):
            made: list[JsonValue] = []
            for index in range(length):
                # Shifting the choice, and not drawing it anew, keeps neighbours apart.
                there = place.inside(place.name, offset + index, is_an_item=True)
                values = self.values(leading[index] if index < len(leading) else other, there)
                if schema.get("uniqueItems"):
                    values = (value for value in values if value not in made)
                made += itertools.islice(values, 1)
                if len(made) == index:
                    break
            if len(made) < schema.get("minItems", 0):
                return
            yield made


def _is_any_text(schema: Schema) -> bool:
    is_text = isinstance(schema, dict) and schema.get("type") == "string"
    return is_text and isinstance(schema, dict) and not schema.keys() & {"enum", "const"}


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
