"""Keeps a result folder for one drill, audit, gate or watch at a time, or for rebuilds."""

import contextlib
import errno
import fcntl
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from time import monotonic, sleep

from drillkit.common.errors import SetupError

_TRIES = 100
_READERS_SECONDS = 60  # A rebuild takes about one, unless its process was stopped.
_POLL_SECONDS = 0.05


class FolderInUse(SetupError):
    def __init__(
        self, folder: Path, process: str = "", or_else: str = ", or give another --out"
    ) -> None:
        who = f", as process {process}" * bool(process)
        super().__init__(f"the drill in {folder} is still running{who}. Wait for it{or_else}.")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Against other threads too. The lock is on the folder itself, so that it writes nothing
    there, and the system frees it when a process dies. A folder that is made only for it goes."""
    place = Path(os.path.abspath(folder))  # The caller may change its current folder.
    new = [each for each in (place, *place.parents) if not os.path.lexists(each)]
    try:
        handle = _lock(folder)
    except BlockingIOError:
        raise FolderInUse(folder) from None
    except OSError as error:
        raise SetupError(f"cannot write results to {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # as for one that is not empty
            for each in new:
                each.rmdir()
        fcntl.flock(handle, fcntl.LOCK_UN)  # A fork of the caller may have the handle too.
        os.close(handle)


@contextlib.contextmanager
def held_still(folder: Path) -> Iterator[None]:
    """No verdict changes there meanwhile. Any number may hold it so, and a drill waits for them."""
    with contextlib.ExitStack() as stack:
        try:
            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
            fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
            stack.callback(fcntl.flock, handle, fcntl.LOCK_UN)
        except BlockingIOError:
            raise FolderInUse(folder, or_else="") from None
        except OSError:
            pass  # No drill could lock it either, as on a file system with no locks.
        yield


def empty_copies(files: Sequence[Path], out: Path | None) -> None:
    """So that no earlier pass stays in them. Those in `out` are left to a gate that runs there."""
    within = [x for x in files if out and x.resolve().is_relative_to(out.resolve())]
    try:
        _empty([each for each in files if each not in within])
    finally:
        if out and within:
            with locked(out):
                _empty(within)


def _lock(folder: Path) -> int:
    """It tries again where the last holder has removed the folder meanwhile."""
    for _ in range(_TRIES):
        with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as stack:
            with contextlib.suppress(FileExistsError):
                folder.mkdir(parents=True)
            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
            _take_after_readers(handle)
            if os.path.samestat(os.fstat(handle), folder.stat()):
                stack.pop_all()
                return handle
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))


def _take_after_readers(handle: int) -> None:
    deadline = monotonic() + _READERS_SECONDS
    while True:
        try:
            return fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if monotonic() >= deadline:
                raise
        fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)  # This fails if a drill has it.
        fcntl.flock(handle, fcntl.LOCK_UN)
        sleep(_POLL_SECONDS)


def _empty(files: Sequence[Path]) -> None:
    """One that cannot be written must not leave an earlier pass in the others."""
    failures = []
    for file in files:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("")
        except OSError as error:
            failures.append(error)
    if failures:
        raise failures[0]
