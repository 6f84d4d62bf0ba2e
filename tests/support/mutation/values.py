"""The ways to spoil one JSON value. They use nothing of the judge's."""

import base64
import contextlib
import re
import string

GONE = object()
ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![\w])(?:id_)?[0-9a-f]{12,}\b")
STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?")
_ENCODED = re.compile(r"[A-Za-z0-9_+/-]{24,}={0,2}")
_FIGURE = re.compile(r"(?<![\w.:-])\d{1,8}(?![\w:-])")
_WORD = re.compile(r"(?<![\w-])[A-Za-z]{2,15}(?![\w-])")


def spoiled(value, rng):
    """Pairs of a kind of mutation and the new value."""
    if value is not None:
        yield "null", None
    yield "vanishes", GONE
    if isinstance(value, bool):
        yield from (("flipped", not value), ("type", str(value)))
    elif isinstance(value, int | float):
        yield from (("type", str(value)), ("number", value + 1), ("far", value * 100 + 1000))
        yield from [("zero", 0), ("sign", -value)] * bool(value)
    elif isinstance(value, str):
        yield from _of_text(value, rng)
    elif isinstance(value, list):
        yield from _of_list(value, rng)
    elif isinstance(value, dict):
        yield from [("new field", value | {"resumed": True})] * ("$set" not in value)
    else:
        yield "type", "FAILED"


def _of_text(text, rng):
    yield "replaced", "FAILED"
    yield "longer", text + " (failed)"
    if text:
        yield "emptied", ""
    if text.isdigit():
        yield "type", int(text)
    for kind, pattern, change in (
        ("figure", _FIGURE, lambda x: str(int(x) + 1)),
        ("word", _WORD, lambda x: x[:-1] + rng.choice(string.ascii_lowercase.replace(x[-1], ""))),
        ("id cut short", ID, lambda x: x[:-5]),
        ("another day", STAMP, lambda x: f"{int(x[:4]) - 3}{x[4:]}"),
    ):
        if found := list(pattern.finditer(text)):
            at = rng.choice(found)
            yield kind, text[: at.start()] + change(at[0]) + text[at.end() :]
    for at in _ENCODED.finditer(text):
        for inner, encode in _opened(at[0]):
            for kind, new in _of_text(inner, rng):
                if isinstance(new, str) and kind in ("figure", "word"):
                    yield f"encoded {kind}", text[: at.start()] + encode(new) + text[at.end() :]


def _opened(run):
    with contextlib.suppress(ValueError):
        yield bytes.fromhex(run).decode("ascii"), lambda x: x.encode().hex()
    with contextlib.suppress(ValueError):
        padding = "" if run.endswith("=") else "="
        inner = base64.urlsafe_b64decode(run + "==").decode("ascii")
        yield inner, lambda x: base64.urlsafe_b64encode(x.encode()).decode().rstrip(padding)


def _of_list(items, rng):
    yield "item added", [*items, "FAILED"]
    if not items:
        return
    at = rng.randrange(len(items))
    yield "item repeated", [*items, items[at]]
    yield "grown", items * 20
    if items != items[::-1]:
        yield "reversed", items[::-1]


def leaves(value, path=()):
    """Each value at any depth, with the path to it."""
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    key, *rest = path
    copy = value.copy()
    if (item := replaced(value[key], rest, new)) is GONE:
        del copy[key]
    else:
        copy[key] = item
    return copy
