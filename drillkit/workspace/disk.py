"""Watches the space that a trial's folder has and takes."""

import contextlib
import errno
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_GROWN_BYTES, megabytes
from drillkit.records.history import Life

# A write that did not fit is often taken back, so a full disk need not stay quite full.
_LEAST_FREE_BYTES = 4_000_000
_OF_A_FULL_DISK = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")


class Disk:
    def __init__(self, folder: Path) -> None:
        self._folder, self._disk = folder, folder.parent  # The folder comes and goes.
        self._least_used = shutil.disk_usage(self._disk).used

    def check(self) -> None:
        """Raises SetupError if it is full, or if the folder has grown past its limit."""
        facts = os.statvfs(self._disk)
        has_no_inodes = facts.f_files and not facts.f_favail
        if facts.f_bavail * facts.f_frsize < _LEAST_FREE_BYTES or has_no_inodes:
            raise self._full()
        used = (facts.f_blocks - facts.f_bfree) * facts.f_frsize
        self._least_used = min(used, self._least_used)
        # Adding up files takes time, so that waits until the whole disk has grown.
        if used - self._least_used > MAX_GROWN_BYTES // 20:
            self._least_used = used
            if _size_of(self._folder) > MAX_GROWN_BYTES:
                raise SetupError(
                    f"the target's files have grown past {megabytes(MAX_GROWN_BYTES)}, which is "
                    "the limit; it may be in an endless loop"
                )

    def check_after(self, life: Life) -> None:
        """The life may have removed what filled the disk, and then only its last words tell."""
        self.check()
        said = (life.stdout + life.stderr).casefold()
        if life.has_failed and any(words.casefold() in said for words in _OF_A_FULL_DISK):
            raise self._full()

    @contextlib.contextmanager
    def blamed_if_full(self) -> Iterator[None]:
        """For drillkit's own work in the folder."""
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise self._full() from None
            raise

    def _full(self) -> SetupError:
        return SetupError(
            f"no space is left on the disk that holds the workspace, {self._disk}; "
            "free some, or set TMPDIR to a folder on a larger one"
        )


def _size_of(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # The life is still at work.
                size += os.lstat(f"{parent}/{name}").st_blocks * 512
    return size
