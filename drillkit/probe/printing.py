"""Keeps what the target has printed since it was last asked, by which its lines get their times.

The position in a pipe cannot be asked for, and a flush could change the order of the output.
"""

import contextlib
import io
import sys
from typing import Any

_KEPT_BYTES = 1 << 18


class Printing:
    def __init__(self) -> None:
        self._buffer: Any = getattr(sys.stdout, "buffer", None)
        self._tail = tail = bytearray()
        if self._buffer is None:
            return
        write, kept_bytes = self._buffer.write, _KEPT_BYTES  # It may outlast this module's names.

        def write_and_keep(data: Any) -> Any:
            written = write(data)
            tail.extend(memoryview(data).tobytes()[-kept_bytes:])
            del tail[:-kept_bytes]
            return written

        self._buffer.write = write_and_keep

    def take(self) -> str:
        for stream in (sys.__stdout__, sys.stdout):
            with contextlib.suppress(ValueError, OSError, RuntimeError):  # It is closed, or busy.
                if type(stream) is io.TextIOWrapper and stream.buffer is self._buffer:
                    _hand_to_its_buffer(stream)
        taken = self._tail[:]
        del self._tail[: len(taken)]
        return taken.decode(errors="replace")


def _hand_to_its_buffer(stream: Any) -> None:
    """A text stream holds back up to a chunk."""
    size, stream._CHUNK_SIZE = stream._CHUNK_SIZE, 1
    try:
        stream.write("")
    finally:
        stream._CHUNK_SIZE = size
