"""Vectors as OpenAI's API and cassettes carry them: base64 of little-endian 32-bit floats."""

import base64
import struct
from collections.abc import Sequence


def pack(vector: Sequence[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()


def pack_all(vectors: Sequence[Sequence[float]], count: int) -> list[str]:
    """Of an upstream's reply, which may hold anything."""
    try:
        packed = [pack(vector) for vector in vectors]
    except (OverflowError, TypeError, struct.error):
        raise ValueError("it holds no list of embeddings") from None
    if len(packed) != count or not all(packed):
        raise ValueError(f"it does not hold the {count} embeddings that were asked for")
    return packed


def unpack(packed: str) -> list[float]:
    data = base64.b64decode(packed, validate=True)
    if not data or len(data) % 4:
        raise ValueError("expected 32-bit floats")
    return [each for (each,) in struct.iter_unpack("<f", data)]
