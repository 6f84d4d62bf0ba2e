"""Stands between drillkit and a life: signals all of it, keeps its output, and ends it for sure.

Run as a script, it supervises one cold life. A warm parent uses the same class for each fork.
The end of its orders means that drillkit has gone, and then the life is killed.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import sys

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_LARGEST_PIPE_BYTES = 1 << 20
_ECHO_BYTES = 200  # so that a reply is written to its pipe in one piece

TYPE_CHECKING = False  # Every cold life would wait for `typing` to be imported.
if TYPE_CHECKING:
    from typing import Any


class Supervisor:
    def __init__(self, orders: int, replies: int) -> None:
        self._orders, self._replies = orders, replies
        self._libc = ctypes.CDLL(None)
        # Orphans of a life then become children of this process, where they can be found.
        self._prctl(_PR_SET_CHILD_SUBREAPER, 1)

    def next_order(self) -> "dict[str, Any] | None":
        """None once drillkit has gone."""
        size, message = int.from_bytes(os.read(self._orders, 4), "big"), b""
        while more := os.read(self._orders, size - len(message)):
            message += more
        return json.loads(message) if size and len(message) == size else None

    def reply(self, **facts: object) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._replies, json.dumps(facts).encode() + b"\n")

    def close(self) -> None:
        os.close(self._orders)
        os.close(self._replies)

    def fork(self) -> int:
        """Returns 0 in the life, and here its process id."""
        self._pipes = pipes = [os.pipe(), os.pipe()]
        life = os.fork()
        if life == 0:
            self._prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            os.setsid()
            for number, (reader, writer) in enumerate(pipes, 1):
                os.dup2(writer, number)
                os.close(reader)
                os.close(writer)
        return life

    def supervise(self, life: int, order: "dict[str, Any]") -> "dict[str, object]":
        """How the life ended, once nothing is left of it."""
        pipes = self._pipes
        outputs = {reader: bytearray() for reader, _ in pipes}
        self._kept_bytes = order["kept_bytes"]
        self._echoed = (
            dict(zip(outputs, ("stdout", "stderr"), strict=True)) if order["echoes"] else {}
        )
        for reader, writer in pipes:
            os.close(writer)
            os.set_blocking(reader, False)
        try:
            self.reply(group=life)
            status = self._watch(life, outputs)
        finally:
            _kill_all(life)
        ending: dict[str, object] = {"status": status}
        for (reader, output), path in zip(outputs.items(), order["outputs"], strict=True):
            self._pour(reader, output)
            os.close(reader)
            try:
                with open(path, "wb") as file:
                    file.write(output)
            except OSError as error:
                ending = {"error": f"cannot write {path}: {error.strerror}"}
        return ending

    def _watch(self, life: int, outputs: dict[int, bytearray]) -> int:
        wake, waker = os.pipe()
        os.set_blocking(waker, False)
        handler = signal.signal(signal.SIGCHLD, lambda *_: None)
        earlier_waker = signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        sources = [wake, self._orders, *outputs]
        while (status := _reap(life)) is None:
            for source in select.select(sources, [], [])[0]:
                if source == wake:
                    os.read(wake, 4096)
                elif source in outputs:
                    if not self._pour(source, outputs[source]):
                        sources.remove(source)
                elif order := self.next_order():
                    if order["child"]:  # The target names it, so it is checked to be its own.
                        _send({order["child"]} & _descendants(), order["signal"])
                    else:
                        _signal(life, order["signal"])
                    self.reply(signalled=True)
                else:
                    _signal(life, signal.SIGKILL)
                    sources.remove(source)
        signal.set_wakeup_fd(earlier_waker)
        signal.signal(signal.SIGCHLD, handler)
        os.close(wake)
        os.close(waker)
        return status

    def _pour(self, pipe: int, output: bytearray) -> bool:
        """Keeps the end of what comes. Returns whether more may."""
        try:
            output += (more := os.read(pipe, _LARGEST_PIPE_BYTES))
        except BlockingIOError:
            return True
        del output[: -self._kept_bytes]
        for at in range(0, len(more), _ECHO_BYTES) if self._echoed else ():
            self.reply(stream=self._echoed[pipe], printed=more[at : at + _ECHO_BYTES].hex())
        return bool(more)

    def _prctl(self, option: int, value: int) -> None:
        if sys.platform == "linux":
            self._libc.prctl(option, int(value), 0, 0, 0)


def _reap(life: int) -> int | None:
    """Clears away all children that have ended. Returns the life's status if it is among them."""
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended in (0, life):
            return os.waitstatus_to_exitcode(status) if ended else None


def _signal(life: int, number: int) -> None:
    if number == signal.SIGTERM:
        _send({life}, number)
        return
    # All are stopped first, so that none acts on another's death, or starts one that is missed.
    found = {-life, life}
    _send(found, signal.SIGSTOP)
    while more := _descendants() - found:
        _send(more, signal.SIGSTOP)
        found |= more
    _send(found, number)


def _kill_all(life: int) -> None:
    """Also those that left the life's process group."""
    _send({-life}, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                _send(_descendants(), signal.SIGKILL)
                os.wait()


def _send(processes: set[int], number: int) -> None:
    for process in processes:
        # macOS answers PermissionError for a group of zombies.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(process, number)


def _descendants() -> set[int]:
    """Elsewhere than on Linux, a life is only its process group."""
    children: dict[int, list[int]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", 0) as file:
            parent = int(file.read(512).rpartition(b")")[2].split(None, 2)[1])
            children.setdefault(parent, []).append(int(pid))
    family = [os.getpid()]
    for member in family:
        family += children.pop(member, ())
    return set(family[1:])


def _supervise_a_cold_life() -> None:
    supervisor = Supervisor(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))  # which kills the life on its way out
    if not (order := supervisor.next_order()):
        return
    if life := supervisor.fork():
        supervisor.reply(**supervisor.supervise(life, order))
        return
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec would too.
        signal.signal(number, signal.SIG_DFL)
    os.umask(0o022)  # as in a container, so that files get the same modes anywhere
    try:
        os.chdir(order["cwd"])
        os.execvpe(order["argv"][0], order["argv"], order["env"])
    except (OSError, ValueError) as error:
        supervisor.reply(
            error=f"cannot start {order['argv'][0]}: {getattr(error, 'strerror', error)}"
        )


if __name__ == "__main__":
    _supervise_a_cold_life()
    os._exit(0)
