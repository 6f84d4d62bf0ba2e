"""Which paths an audit event changes."""

import os
from collections.abc import Iterable
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# For each event: the index of each path, and of the folder descriptor that it is relative to.
WRITING_EVENTS: dict[str, tuple[tuple[int, int | None], ...]] = {
    "open": ((0, None),),
    "os.chmod": ((0, 2),),
    "os.link": ((1, 3),),
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.rename": ((0, 2), (1, 3)),
    "os.rmdir": ((0, 1),),
    "os.symlink": ((1, 2),),
    "os.truncate": ((0, None),),
    "shutil.rmtree": ((0, None),),
    "sqlite3.connect": ((0, None),),
}


def paths_written(event: str, args: tuple[Any, ...]) -> list[str]:
    if event not in WRITING_EVENTS or (event == "open" and not args[2] & _WRITING):
        return []
    if event == "sqlite3.connect" and str(args[0]).startswith("file:"):
        from urllib.parse import unquote, urlsplit

        uri = urlsplit(str(args[0]))
        args = (None if "mode=ro" in uri.query else unquote(uri.path),)
    return [
        os.path.abspath(os.fsdecode(args[path]))
        for path, folder in WRITING_EVENTS[event]
        if isinstance(args[path], str | bytes | os.PathLike)
        and (folder is None or args[folder] in (None, -1))
    ]


def is_below(path: str, folders: Iterable[str]) -> bool:
    return any((path + os.sep).startswith(folder + os.sep) for folder in folders)
