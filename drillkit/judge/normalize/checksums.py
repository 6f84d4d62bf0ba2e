"""Finds what each digest in a run is the digest of, so that the two stay tied."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from pydantic import JsonValue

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
_STYLES: dict[str, dict[str, Any]] = {
    "json": {},
    "sorted json": {"sort_keys": True},
    "compact json": {"separators": (",", ":")},
    "compact sorted json": {"separators": (",", ":"), "sort_keys": True},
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
        self._origins: dict[str, Origin] = {}
        for of in dict.fromkeys(recipe.of for recipe in recipes):
            own = [recipe for recipe in recipes if recipe.of == of]
            for origin in _of_bytes(history, own) if of == "bytes" else _of(history, own, varies):
                self._origins.setdefault(origin.digits[:_FEWEST_DIGITS], origin)

    def __bool__(self) -> bool:
        return bool(self._origins)

    def origin_of(self, digest: str) -> Origin | None:
        try:
            int(digest, 16)
            digits = digest.lower()
        except ValueError:
            digits = base64.urlsafe_b64decode(digest + "==").hex()
        origin = self._origins.get(digits[:_FEWEST_DIGITS])
        return origin if origin and digits.startswith(origin.digits[: len(digits)]) else None


def _of_bytes(history: History, recipes: list[Recipe]) -> Iterator[Origin]:
    for effect in history.effects:
        for recipe in recipes:
            if digits := effect.digests.get(recipe.algorithm):
                yield Origin(recipe, effect.service + effect.path, digits)


def _of(history: History, recipes: list[Recipe], varies: Callable[[str], bool]) -> Iterator[Origin]:
    of, texts, objects = recipes[0].of, dict[str, None](), list[JsonValue]()
    for value in values_of(history):
        _gather(value, varies, texts, objects)
    if of == "token":
        texts = dict.fromkeys(x for text in texts for x in tokens_of(text) if varies(x))
    elif of != "text":
        texts = dict.fromkeys(json.dumps(each, **_STYLES[of]) for each in objects)
    for text in texts:
        data = text.encode(errors="replace")
        for recipe in recipes:
            digits = hashlib.new(recipe.algorithm, data, usedforsecurity=False).hexdigest()
            yield Origin(recipe, text, digits)


def _gather(
    value: JsonValue,
    varies: Callable[[str], bool],
    texts: dict[str, None],
    objects: list[JsonValue],
) -> tuple[int, bool]:
    """Collects the texts and small objects that vary. Returns the size, and whether it varies."""
    if not isinstance(value, dict | list):
        if is_new := value is not None and varies(str(value)):
            texts[str(value)] = None
        return 1, is_new
    items = value.values() if isinstance(value, dict) else value
    parts = [_gather(item, varies, texts, objects) for item in items]
    size, is_new = 1 + sum(size for size, _ in parts), any(is_new for _, is_new in parts)
    if is_new and size <= _LARGEST_OBJECT:
        objects.append(value)
    return size, is_new
