"""Digests of bytes, by which the judge tells that a checksum still belongs to what it is of."""

import hashlib

ALGORITHMS = ("md5", "sha1", "sha256", "sha512")
KEPT_DIGITS = 16


def digests_of(data: bytes) -> dict[str, str]:
    """The first hex digits, by algorithm."""
    return {
        name: hashlib.new(name, data, usedforsecurity=False).hexdigest()[:KEPT_DIGITS]
        for name in ALGORITHMS
    }
