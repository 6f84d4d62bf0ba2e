"""Digests of bytes, by which the judge tells that a checksum still belongs to what it is of."""

import hashlib

ALGORITHMS = ("md5", "sha1", "sha256", "sha512")
RARE_ALGORITHMS = ("sha224", "sha384", "sha3_256", "sha3_512", "blake2b", "blake2s")
"""These are tried on tokens and texts, and not kept of every body and file."""
KEPT_DIGITS = 16


def digests_of(data: bytes) -> dict[str, str]:
    """The first hex digits, by algorithm."""
    return {
        name: getattr(hashlib, name)(data, usedforsecurity=False).hexdigest()[:KEPT_DIGITS]
        for name in ALGORITHMS
    }
