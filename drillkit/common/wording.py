"""Small helpers for messages."""

import json
from collections.abc import Sequence

from pydantic import JsonValue


def brief(value: JsonValue, width: int = 120) -> str:
    return shortened(json.dumps(value, ensure_ascii=False), width)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def times(count: int) -> str:
    return {0: "never", 1: "once", 2: "twice"}.get(count, f"{count} times")


def last_lines(text: str, count: int = 15) -> str:
    return "\n".join(text.rstrip().splitlines()[-count:])


def listing(words: Sequence[str], most: int = 4) -> str:
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most} more"
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def status(exit_status: int | None) -> str:
    if exit_status is not None and exit_status < 0:
        return f"died of signal {-exit_status}"
    return f"exited with status {exit_status}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + "s" * (number != 1)


def size(number: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if number >= 0.9995 * scale:
            return f"{number / scale:.3g} {unit}"
    return count(number, "byte")


def share(fraction: float) -> str:
    """Rounded down, so that only all of something is 100%."""
    return f"{int(fraction * 100 + 1e-9)}%"


def encodable(text: str) -> str:
    """JSON and file names can carry lone surrogates, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
