"""Ids that differ in every answer, as a real model's do."""

import secrets
import string

from drillkit.common.tokens import looks_random

_CLASSES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
_ALPHABET = "".join(_CLASSES)


def random_id(prefix: str = "", length: int = 24) -> str:
    """Drawn again if it could pass for a word, so that the judge always knows it for an id."""
    while True:
        token = "".join(secrets.choice(_ALPHABET) for _ in range(length))
        if looks_random(token) and all(set(token) & set(each) for each in _CLASSES):
            return prefix + token


def random_number(digits: int = 12) -> int:
    lowest: int = 10 ** (digits - 1)
    return lowest + secrets.randbelow(9 * lowest)
