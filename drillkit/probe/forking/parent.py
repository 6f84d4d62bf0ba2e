"""A warm parent: imports libraries once, then forks a life on each order.

It runs inside sitecustomize, under the target's own command line. A fork simply returns from
there, so the interpreter goes on to run `__main__`, and to exit, as it always does.
"""

import contextlib
import gc
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from ..core import Probe
from ..supervisor import Supervisor
from .hazards import Hazards, Scout
from .preload import Preloaded
from .survey import module_facts

_LONGEST_PATH = 4096  # A pipe takes this much in one piece.


class Parent:
    def __init__(self, folder: str) -> None:
        """Waits for its orders, since it may be started before anyone knows what to import."""
        with _or_exit():
            orders = os.open(f"{folder}/orders", os.O_RDONLY | os.O_NONBLOCK)
            replies = os.open(f"{folder}/replies", os.O_WRONLY | os.O_NONBLOCK)
            os.set_blocking(orders, True)
            self._supervisor = Supervisor(orders, replies)
            self._order = self._next_order()
        self._folder = folder

    def serve(self, probe: Probe) -> None:
        """Returns only in a fork."""
        with _or_exit():
            gc.disable()
            preloaded = self._import_on_order(Hazards(probe.own_folders))
            os.chdir("/")
            gc.freeze()  # Or the collector in each fork would touch, and so copy, these pages.
            gc.enable()
            gate = self._fork_on_order()
            preloaded.refresh(probe)
            cwd = os.read(gate, _LONGEST_PATH) or os._exit(0)
            os.close(gate)
            os.chdir(cwd)

    def _next_order(self) -> dict[str, Any]:
        order = self._supervisor.next_order() or os._exit(0)
        os.chdir(order["cwd"])
        return order

    def _import_on_order(self, hazards: Hazards) -> Preloaded:
        """The first steps may come ahead of the others."""
        preloaded = Preloaded()
        scout = Scout(hazards) if self._order["scouts"] else None
        while True:
            with open(f"{self._folder}/steps.json", encoding="utf-8") as file:
                steps = json.load(file)
            preloaded.follow(steps)
            if self._order["is_all"]:
                break
            self._supervisor.reply()
            self._order = self._next_order()
        if scout:
            self._write("findings.json", scout.findings())
        files = (module_facts(each).get("__file__") for each in list(sys.modules.values()))
        self._write("loaded.json", [each for each in files if isinstance(each, str)])
        self._supervisor.reply(hazard=min((kind for kind, _ in hazards.lasting()), default=None))
        return preloaded

    def _write(self, name: str, facts: object) -> None:
        with open(f"{self._folder}/{name}", "w", encoding="utf-8") as file:
            file.write(json.dumps(facts))

    def _fork_on_order(self) -> int:
        """Each life is forked ahead of its order, while drillkit is busy with the one before.

        Returns in it the pipe at which it is to wait for its working directory.
        """
        supervisor = self._supervisor
        while True:
            gate, opener = os.pipe()
            if not (life := supervisor.fork()):
                supervisor.close()
                os.close(opener)
                return gate
            os.close(gate)
            while "signal" in (order := supervisor.next_order() or os._exit(0)):
                pass  # It came after its life had ended.
            with contextlib.suppress(BrokenPipeError):  # Its status will tell how it died.
                os.write(opener, os.fsencode(order["cwd"]))
            os.close(opener)
            ending = supervisor.supervise(life, order)
            for folder in self._order["scratch"]:
                _empty(folder)
            supervisor.reply(**ending)


@contextlib.contextmanager
def _or_exit() -> Iterator[None]:
    """After an error in sitecustomize, Python would go on to run the target unwatched."""
    try:
        yield
    except BaseException:
        os._exit(1)


def _empty(folder: str) -> None:
    """Remove all but what is mounted there."""
    for entry in list(os.scandir(folder)):
        with contextlib.suppress(OSError):
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry)
            elif not os.path.ismount(entry):
                os.chmod(entry, 0o755)
                _empty(entry.path)
                os.rmdir(entry)
