"""A warm parent: imports libraries once, then forks a life on each request.

It runs inside sitecustomize, under the target's own command line. A fork simply returns from
there, so the interpreter goes on to run `__main__`, and to exit, as it always does.
"""

import contextlib
import ctypes
import gc
import json
import os
import select
import signal
from typing import Any

from .core import Probe
from .preload import Preloaded

_PR_SET_CHILD_SUBREAPER = 36


class Parent:
    def __init__(self, folder: str) -> None:
        """Waits for its orders, since it may be started before anyone knows what to import."""
        self._requests = os.open(f"{folder}/requests", os.O_RDONLY | os.O_NONBLOCK)
        self._replies = os.open(f"{folder}/replies", os.O_WRONLY | os.O_NONBLOCK)
        os.set_blocking(self._requests, True)
        orders = self._next_request() or os._exit(0)
        os.chdir(orders["cwd"])
        self._scratch: list[str] = orders["scratch"]
        self._steps_file = f"{folder}/steps.json"

    def serve(self, probe: Probe) -> None:
        """Returns only in a fork."""
        with open(self._steps_file, encoding="utf-8") as file:
            preloaded = Preloaded(json.load(file))
        # Orphans of a life then become children of this process, where they can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._reply(hazard=preloaded.hazard(probe.own_folders))
        os.chdir("/")
        gc.freeze()  # Or the collector in each fork would touch, and so copy, the parent's pages.
        request = self._fork_on_request()
        os.setsid()
        os.chdir(request["cwd"])
        for number, path in ((1, request["stdout"]), (2, request["stderr"])):
            output = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
            os.dup2(output, number)
            os.close(output)
        preloaded.refresh(probe)

    def _reply(self, **facts: object) -> None:
        os.write(self._replies, json.dumps(facts).encode() + b"\n")

    def _fork_on_request(self) -> dict[str, Any]:
        wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        handler = signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(waker)
        while request := self._next_request():
            if "cwd" not in request:
                continue  # a signal that came after the life had ended
            life = os.fork()
            if life == 0:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, handler)
                for descriptor in (wake, waker, self._requests, self._replies):
                    os.close(descriptor)
                return request
            status = self._watch(life, wake)
            _kill_descendants()
            for folder in self._scratch:
                _empty(folder)
            with contextlib.suppress(BrokenPipeError):
                self._reply(status=status)
        os._exit(0)

    def _next_request(self) -> dict[str, Any] | None:
        """None once drillkit has gone."""
        size = int.from_bytes(os.read(self._requests, 4), "big")
        return json.loads(os.read(self._requests, size)) if size else None

    def _watch(self, life: int, wake: int) -> int:
        while True:
            ended, status = os.waitpid(life, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
            if wake in select.select([wake, self._requests], [], [])[0]:
                os.read(wake, 4096)
                continue
            if "signal" in (request := self._next_request() or {}):
                with contextlib.suppress(ProcessLookupError):
                    (os.killpg if request["to_all"] else os.kill)(life, request["signal"])
                continue
            with contextlib.suppress(ProcessLookupError):
                os.killpg(life, signal.SIGKILL)
            os.kill(life, signal.SIGKILL)  # It may not have made its group yet.
            return os.waitstatus_to_exitcode(os.waitpid(life, 0)[1])


def _kill_descendants() -> None:
    """Also those that left the life's process group."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child in filter(_is_child, filter(str.isdigit, os.listdir("/proc"))):
                    os.kill(int(child), signal.SIGKILL)
                os.wait()


def _is_child(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[1]) == os.getpid()
    except (OSError, IndexError):
        return False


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
