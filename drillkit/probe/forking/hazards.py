"""What an import can leave behind that forks would lack or share, and which import did."""

import builtins
import contextlib
import gc
import importlib
import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

from ..stores.writes import is_below
from .survey import module_facts

THREAD, FILE, OWN_CODE = "starts a thread", "opens a file", "imports the target's own code"
_HARMLESS_FILES = ("/dev/null", "/dev/urandom")

Hazard = tuple[str, str]
"""Its kind, and which thread, file or module it is."""


class Hazards:
    """Those that have come since this was made."""

    def __init__(self, own_folders: list[str]) -> None:
        self._own_folders = own_folders
        self._files, self._modules = _open_files(), set(sys.modules)

    def so_far(self) -> set[Hazard]:
        threads = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
        return {(THREAD, each) for each in threads} | (_open_files() - self._files)

    def lasting(self) -> set[Hazard]:
        if self.so_far():
            gc.collect()  # Garbage may hold a file.
            # Some libraries, such as OpenBLAS, stop their threads when they see a fork.
            if (child := os.fork()) == 0:
                os._exit(0)
            os.waitpid(child, 0)
        files = {x: module_facts(sys.modules.get(x)).get("__file__") for x in list(sys.modules)}
        own = {x for x, file in files.items() if is_below(str(file), self._own_folders)}
        return self.so_far() | {(OWN_CODE, name) for name in own - self._modules}


class Scout:
    """Watches imports so closely that it slows them, in a parent that is never forked."""

    def __init__(self, hazards: Hazards) -> None:
        self._hazards, self._thread = hazards, threading.get_ident()
        self._importing: list[str] = []
        self._needs: dict[str, set[str]] = {}
        self._made_by: dict[Hazard, str] = {}
        machinery: Any = sys.modules["_frozen_importlib"]
        statement, find, load = (
            builtins.__import__,
            machinery._find_and_load,
            machinery._load_unlocked,
        )

        # Of a module that is there already, no finder and no audit hook hears.
        def note_and_import(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            with contextlib.suppress(Exception):  # The import itself says what is wrong.
                package = globals["__package__"] if level else None
                whole = importlib.util.resolve_name("." * level + name, package)
                self._need(whole, *(f"{whole}.{each}" for each in fromlist or ()))
            return statement(name, globals, locals, fromlist, level)

        def note_and_find(name: str, *args: Any) -> Any:
            self._need(name)
            return find(name, *args)

        def note_and_load(spec: Any) -> Any:
            with self._loading(spec.name):
                return load(spec)

        builtins.__import__ = note_and_import
        machinery._find_and_load, machinery._load_unlocked = note_and_find, note_and_load

    def findings(self) -> dict[str, Any]:
        """What each module at fault does, and all that cannot be imported without one of them."""
        lasting = self._hazards.lasting()
        own = {name for kind, name in lasting if kind == OWN_CODE}
        culprits = {x: OWN_CODE for x, needs in self._needs.items() if needs & own and x not in own}
        culprits |= {self._made_by[x]: x[0] for x in sorted(lasting) if x in self._made_by}
        left_out = set(culprits)
        needs = {
            x: {p for y in (x, *ys) for p in _with_packages(y)} for x, ys in self._needs.items()
        }
        while more := {x for x in needs.keys() - left_out if not left_out.isdisjoint(needs[x])}:
            left_out |= more
        culprits = {name: kind for name, kind in culprits.items() if name not in own}
        return {"culprits": culprits, "modules": sorted(left_out - own)}

    def _need(self, *names: str) -> None:
        if self._importing and threading.get_ident() == self._thread:
            self._needs[self._importing[-1]].update(names)

    @contextlib.contextmanager
    def _loading(self, name: str) -> Iterator[None]:
        if threading.get_ident() != self._thread:
            yield
            return
        before = self._hazards.so_far()
        self._needs.setdefault(name, set())
        self._importing.append(name)
        try:
            yield
        finally:
            self._importing.pop()
            for hazard in self._hazards.so_far() - before:
                self._made_by.setdefault(hazard, name)  # The innermost import ends first.


def _with_packages(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


def _open_files() -> set[Hazard]:
    files = set()
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):  # One of them was the listing's own.
            if (path := os.readlink(f"/proc/self/fd/{number}")) not in _HARMLESS_FILES:
                files.add((FILE, f"{number} {path}"))
    return files
