"""Bytecode from drillkit's cache, for libraries that were installed with none.

It is asked for only where Python is about to compile, and found by a hash of the source, so it is
never stale. A life only reads the cache, and lists what it missed. Run as a script, with none of
the target's code, this compiles such a list.
"""

import _imp
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash

TYPE_CHECKING = False  # Where `typing` has no bytecode either, it is to come from the cache.
if TYPE_CHECKING:
    from typing import Any

FOLDER = "bytecode"
"""Beside the probe's folder."""
MISSED = "uncompiled"
"""Beside a life's settings. Each line has a Python, its level of -O and a path, with tabs."""

_PROBE = os.path.dirname(os.path.abspath(__file__))
_CACHE = os.path.join(os.path.dirname(os.path.dirname(_PROBE)), FOLDER)
_OF_NO_PACKAGE = (_PROBE + os.sep, os.path.dirname(os.__file__) + os.sep)
_CHECK_BYTES = 8


def install(settings_file: str) -> None:
    if not os.path.isdir(_CACHE):
        return
    compile_source = SourceFileLoader.source_to_code
    missed = os.path.join(os.path.dirname(settings_file), MISSED)

    def source_to_code(
        loader: "Any", data: "Any", path: "Any", *args: "Any", **more: "Any"
    ) -> "Any":
        # A loader that rewrites code passes a tree, and py_compile a level of its own.
        if type(data) is bytes and type(path) is str and not more and _is_library(path):
            if code := _load(_name(data, sys.flags.optimize)):
                _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
                return code
            _append(missed, f"{sys.executable}\t{sys.flags.optimize}\t{path}\n")
        return compile_source(loader, data, path, *args, **more)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]


def _is_library(path: str) -> bool:
    """The user's own code may hold secrets."""
    is_installed = "/site-packages/" in path or "/dist-packages/" in path
    return path.endswith(".py") and (is_installed or path.startswith(_OF_NO_PACKAGE))


def _name(source: bytes, level: int) -> str:
    return f"{MAGIC_NUMBER.hex()}-{level}-{len(source)}-{source_hash(source).hex()}"


def _check(name: str, content: bytes) -> bytes:
    return source_hash(name.encode() + content)


def _load(name: str) -> "Any":
    try:
        file = os.open(os.path.join(_CACHE, name), os.O_RDONLY | os.O_NONBLOCK)
        try:
            check, content = os.read(file, _CHECK_BYTES), os.read(file, os.fstat(file).st_size)
        finally:
            os.close(file)
    except OSError:
        return None
    return marshal.loads(content) if check == _check(name, content) else None


def _append(path: str, line: str) -> None:
    try:
        file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        try:
            os.write(file, os.fsencode(line))
        finally:
            os.close(file)
    except OSError:
        pass


def _compile_all(listing: str, folder: str, workers: int) -> None:
    import contextlib
    import warnings

    warnings.simplefilter("error")  # What warns is left out, so that each life hears it.
    with open(listing, "rb") as file:
        wanted = [os.fsdecode(line).split("\t") for line in file.read().splitlines()]
    for worker in range(workers):
        if os.fork() == 0:
            for level, path in wanted[worker::workers]:
                with contextlib.suppress(Exception):
                    _compile(path, int(level), folder)
            os._exit(0)
    for _ in range(workers):
        os.wait()


def _compile(path: str, level: int, folder: str) -> None:
    if _is_library(path) and os.path.isfile(path):
        with open(path, "rb") as file:
            source = file.read()
        content = marshal.dumps(compile(source, "", "exec", dont_inherit=True, optimize=level))
        with open(os.path.join(folder, name := _name(source, level)), "wb") as out:
            out.write(_check(name, content) + content)


if __name__ == "__main__":
    _compile_all(sys.argv[1], sys.argv[2], int(sys.argv[3]))
