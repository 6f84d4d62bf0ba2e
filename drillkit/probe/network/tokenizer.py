"""Spares tiktoken its download, which a drill would refuse: each byte becomes a token."""

import functools
import sys
from types import ModuleType
from typing import Any

from ..imports import when_imported

_DOWNLOADS = "https://openaipublic.blob.core.windows.net/"
_LOADERS = ("load_tiktoken_bpe", "data_gym_to_mergeable_bpe_ranks")
_BYTE_RANKS = {bytes([byte]): byte for byte in range(256)}


class _NotCached(OSError):
    pass


def install() -> None:
    when_imported("tiktoken.load", _attach)


def _attach(load: Any) -> None:
    """`load` is tiktoken.load, which calls `read_file` only for what its cache lacks."""
    read_file = load.read_file

    def read_without_download(path: str) -> Any:
        if path.startswith(_DOWNLOADS):
            raise _NotCached(f"drillkit does not let tiktoken download {path}")
        return read_file(path)

    load.read_file = read_without_download
    for name in _LOADERS:
        setattr(load, name, _or_bytes(getattr(load, name)))
    _allow_small_vocabulary(sys.modules["tiktoken.core"])


def _or_bytes(load_ranks: Any) -> Any:
    @functools.wraps(load_ranks)
    def load_or_use_bytes(*args: Any, **options: Any) -> Any:
        try:
            return load_ranks(*args, **options)
        except _NotCached:
            return dict(_BYTE_RANKS)

    return load_or_use_bytes


def _allow_small_vocabulary(core: ModuleType) -> None:
    """Older encodings, such as the gpt2 of LangChain's text splitters, assert their size."""
    build = core.Encoding.__init__

    @functools.wraps(build)
    def build_any_size(*args: Any, **options: Any) -> None:
        if options.get("mergeable_ranks") == _BYTE_RANKS:
            options.pop("explicit_n_vocab", None)
        build(*args, **options)

    core.Encoding.__init__ = build_any_size
