"""Finds what each digest in a run is the digest of, so that the two stay tied."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from pydantic import JsonValue

from drillkit.common.census import census_of
from drillkit.common.digests import ALGORITHMS, RARE_ALGORITHMS
from drillkit.judge.normalize.tokens import tokens_of
from drillkit.judge.normalize.values import values_of
from drillkit.records.history import History

_FEWEST_DIGITS = 8  # A digest is often cut short.
_LARGEST_OBJECT = 200  # values
DIGEST = re.compile(
    r"""( (?<![A-Za-z0-9]) [0-9a-fA-F]{8,128} (?![A-Za-z0-9])
    | (?<![A-Za-z0-9+])
      (?:[\w+/-]{86}|[\w+/-]{64}|[\w+/-]{43}|[\w+/-]{27}|[\w+/-]{22}) (?![\w+/-]) ={0,2} )""",
    re.VERBOSE | re.ASCII,
)
_STYLES = {
    "json": json.JSONEncoder(),
    "sorted json": json.JSONEncoder(sort_keys=True),
    "compact json": json.JSONEncoder(separators=(",", ":")),
    "compact sorted json": json.JSONEncoder(separators=(",", ":"), sort_keys=True),
}


class Recipe(NamedTuple):
    """One way to make a digest."""

    of: str
    """`token`, `text`, `bytes`, or a style of JSON."""
    algorithm: str


class Origin(NamedTuple):
    recipe: Recipe
    text: str
    """The token or the text itself; for bytes, the effect's service and path."""
    digits: str


RECIPES = tuple(Recipe(of, x) for of in ("token", "bytes", "text", *_STYLES) for x in ALGORITHMS)
RECIPES += tuple(Recipe(of, x) for of in ("token", "text") for x in RARE_ALGORITHMS)


class Checksums:
    def __init__(
        self, history: History, recipes: Collection[Recipe], varies: Callable[[str], bool]
    ) -> None:
        """The digest of a constant is a constant, so only what `varies` is tried."""
        self._origins: dict[str, tuple[Recipe, str, str]] = {}
        texts, objects = dict[str, None](), list[JsonValue]()
        for value in values_of(history) if any(x.of != "bytes" for x in recipes) else ():
            _gather(value, varies, texts, objects)
        for of in dict.fromkeys(recipe.of for recipe in recipes):
            own = [recipe for recipe in recipes if recipe.of == of]
            if of == "bytes":
                self._add_bytes(history, own)
            elif of == "token":
                self._add((x for text in texts for x in tokens_of(text) if varies(x)), own)
            else:
                self._add(texts if of == "text" else map(_STYLES[of].encode, objects), own)

    def __bool__(self) -> bool:
        return bool(self._origins)

    def origin_of(self, digest: str) -> Origin | None:
        try:
            int(digest, 16)
            digits = digest.lower()
        except ValueError:
            digits = base64.urlsafe_b64decode(digest + "==").hex()
        found = self._origins.get(digits[:_FEWEST_DIGITS])
        origin = found and Origin(*found)
        return origin if origin and digits.startswith(origin.digits[: len(digits)]) else None

    def _add_bytes(self, history: History, recipes: list[Recipe]) -> None:
        for effect in history.effects:
            for recipe in recipes:
                if digits := effect.digests.get(recipe.algorithm):
                    origin = recipe, effect.service + effect.path, digits
                    self._origins.setdefault(digits[:_FEWEST_DIGITS], origin)

    def _add(self, texts: Iterable[str], recipes: list[Recipe]) -> None:
        makers = [(recipe, getattr(hashlib, recipe.algorithm)) for recipe in recipes]
        for text in dict.fromkeys(texts):
            data = text.encode(errors="replace")
            for recipe, make in makers:
                digits = make(data, usedforsecurity=False).hexdigest()
                self._origins.setdefault(digits[:_FEWEST_DIGITS], (recipe, text, digits))


def _gather(
    value: JsonValue,
    varies: Callable[[str], bool],
    texts: dict[str, None],
    objects: list[JsonValue],
) -> tuple[int, bool]:
    """Collects the texts and small objects that vary. Returns the size, and whether it varies."""
    if not isinstance(value, (dict, list)):
        if is_new := value is not None and varies(str(value)):
            texts[str(value)] = None
        return 1, is_new
    if len(value) > _LARGEST_OBJECT:
        census = census_of(value)
        if not any(map(varies, (*census.texts, *census.numbers))):
            return len(value), False  # That is too large already.
    items = value.values() if isinstance(value, dict) else value
    parts = [_gather(item, varies, texts, objects) for item in items]
    size, is_new = 1 + sum(size for size, _ in parts), any(is_new for _, is_new in parts)
    if is_new and size <= _LARGEST_OBJECT:
        objects.append(value)
    return size, is_new
