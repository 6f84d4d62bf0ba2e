"""What drills keep for later ones, outside the user's folders. It only ever saves time.

So nothing here fails: a cache that cannot be read or written is an empty one.
"""

import contextlib
import os
import stat
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from drillkit.ownership.sweep import remove_folder

_VERSION = "1"  # of all that is in it
# By this file backups know a cache, and so does drillkit if it lies in a scenario's folder.
_TAG, _SIGNATURE = "CACHEDIR.TAG", b"Signature: 8a477f597d28d172789f06886806bc55\n"
_UNUSED_SECONDS = 86_400


def cache_root() -> Path:
    named = os.environ.get("XDG_CACHE_HOME", "")
    return Path(named if os.path.isabs(named) else os.path.expanduser("~/.cache"), "drillkit")


def shelf(*names: str) -> Path | None:
    """A folder in the cache, if this user can have one that no other can reach."""
    with contextlib.suppress(OSError):
        if (root := cache_root()).is_absolute():  # It is not for a user with no home.
            root.mkdir(0o700, parents=True, exist_ok=True)
            facts = root.stat()
            if facts.st_uid == os.geteuid() and not stat.S_IMODE(facts.st_mode) & 0o077:
                if not (root / _TAG).exists():
                    keep(root / _TAG, _SIGNATURE)
                (folder := root.joinpath(_VERSION, *names)).mkdir(parents=True, exist_ok=True)
                return folder.resolve()
    return None


def keep(file: Path, content: bytes) -> None:
    """Whole or not at all, since another drill may be reading it."""
    new = file.with_name(f"{uuid.uuid4().hex}.new")
    with contextlib.suppress(OSError):
        try:
            new.write_bytes(content)
            new.chmod(0o644)  # An image may run as any user.
            new.replace(file)
        finally:
            new.unlink(missing_ok=True)


def trim(folder: Path, most_bytes: int) -> None:
    """Removes the files that have gone unused for longest."""
    files = sorted(_files(folder), reverse=True)
    for _, size, path in files:
        if (most_bytes := most_bytes - size) < 0:
            with contextlib.suppress(OSError):
                os.unlink(path)


def drop_empty_beside(used: Path) -> None:
    """Marks a folder as used, and removes the empty ones beside it. Those used within a day stay,
    since another drill may be about to mount one."""
    with contextlib.suppress(OSError):
        os.utime(used)
        for folder in used.parent.iterdir():
            with contextlib.suppress(OSError):  # as for one that is not empty
                if folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    folder.rmdir()


def _files(top: Path) -> Iterator[tuple[float, int, str]]:
    for folder, _, names in os.walk(top):
        for name in names:
            with contextlib.suppress(OSError):
                facts = os.lstat(path := os.path.join(folder, name))
                yield max(facts.st_atime, facts.st_mtime), facts.st_size, path


def remove_cache() -> bool:
    """Returns whether there was one. Its folder may be a link to one that holds more."""
    if is_there := (root := cache_root()).is_absolute() and (root / _VERSION).is_dir():
        remove_folder(root.resolve() / _VERSION)
        with contextlib.suppress(OSError):
            (root / _TAG).unlink()
            root.rmdir()
    return is_there
