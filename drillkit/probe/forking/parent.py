"""A warm parent: imports libraries once, then forks a life on each order.

It runs inside sitecustomize, under the target's own command line. A fork simply returns from
there, so the interpreter goes on to run `__main__`, and to exit, as it always does.
"""

import contextlib
import gc
import json
import os
from collections.abc import Iterator

from ..core import Probe
from ..supervisor import Supervisor
from .preload import Preloaded


class Parent:
    def __init__(self, folder: str) -> None:
        """Waits for its orders, since it may be started before anyone knows what to import."""
        with _or_exit():
            orders = os.open(f"{folder}/orders", os.O_RDONLY | os.O_NONBLOCK)
            replies = os.open(f"{folder}/replies", os.O_WRONLY | os.O_NONBLOCK)
            os.set_blocking(orders, True)
            self._supervisor = Supervisor(orders, replies)
            first = self._supervisor.next_order() or os._exit(0)
            os.chdir(first["cwd"])
        self._scratch: list[str] = first["scratch"]
        self._steps_file = f"{folder}/steps.json"

    def serve(self, probe: Probe) -> None:
        """Returns only in a fork."""
        with _or_exit():
            with open(self._steps_file, encoding="utf-8") as file:
                preloaded = Preloaded(json.load(file))
            self._supervisor.reply(hazard=preloaded.hazard(probe.own_folders))
            os.chdir("/")
            gc.freeze()  # Or the collector in each fork would touch, and so copy, these pages.
            self._fork_on_order()
        preloaded.refresh(probe)

    def _fork_on_order(self) -> None:
        supervisor = self._supervisor
        while order := supervisor.next_order():
            if "signal" in order:
                continue  # It came after its life had ended.
            if not (ending := supervisor.supervise(order)):
                supervisor.close()
                os.chdir(order["cwd"])
                return
            for folder in self._scratch:
                _empty(folder)
            supervisor.reply(**ending)
        os._exit(0)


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
