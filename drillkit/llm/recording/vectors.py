"""Vectors as OpenAI's API and cassettes carry them: base64 of little-endian 32-bit floats."""

import base64
import struct
from collections.abc import Sequence


def pack(vector: Sequence[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()


def unpack(packed: str) -> list[float]:
    data = base64.b64decode(packed, validate=True)
    if not data or len(data) % 4:
        raise ValueError("expected 32-bit floats")
    return [each for (each,) in struct.iter_unpack("<f", data)]
