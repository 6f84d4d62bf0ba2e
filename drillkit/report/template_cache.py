"""Compiled templates, kept between drills: compiling takes longer than a short drill's report."""

import contextlib
import hashlib
import sys
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket

from drillkit.ownership import cache

_MOST_BYTES = 10_000_000
_CHECK_BYTES = hashlib.sha256().digest_size


class TemplateCache(jinja2.BytecodeCache):
    """Jinja itself holds each against its source."""

    def __init__(self, set_up_in: Path) -> None:
        """What is compiled also depends on the options and filters that this file gives."""
        self._folder = cache.shelf("templates")
        self._maker = repr((sys.version, jinja2.__version__, set_up_in.read_bytes()))

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            kept = (self._folder / bucket.key).read_bytes() if self._folder else b""
            if kept[:_CHECK_BYTES] == self._check(content := kept[_CHECK_BYTES:]):
                bucket.bytecode_from_string(content)

    def dump_bytecode(self, bucket: Bucket) -> None:
        if self._folder:
            content = bucket.bytecode_to_string()
            cache.keep(self._folder / bucket.key, self._check(content) + content)
            cache.trim(self._folder, _MOST_BYTES)

    def _check(self, content: bytes) -> bytes:
        return hashlib.sha256(self._maker.encode() + content).digest()
