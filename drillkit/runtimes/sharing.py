"""An image runs as a user of its own, who shares the sandbox's folder with drillkit's.

That folder lies in one that only drillkit's user can enter, so it can be open to all.
"""

import os
import stat
import struct
from pathlib import Path

from drillkit.common.errors import SetupError

# The kernel's form of `u::rwx,g::rwx,o::rwx`. As a folder's default, it overrules the umask.
_OPEN_ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", x, 0o7, -1) for x in (1, 4, 32))


def share_with_all(folder: Path) -> None:
    """Also all that is made in it later."""
    folder.chmod(0o777)
    try:
        os.setxattr(folder, "system.posix_acl_default", _OPEN_ACL)
    except OSError as error:
        raise SetupError(
            f"cannot share {folder} with an image's user ({error.strerror}); set TMPDIR to a "
            "folder on a file system with access control lists"
        ) from None


def open_to_all(tree: Path) -> None:
    for path in tree.rglob("*"):
        if not path.is_symlink():
            path.chmod(0o777 if path.stat().st_mode & stat.S_IXUSR else 0o666)


def is_within_reach(folder: Path) -> bool:
    """False where the image's user has made something private."""
    if os.geteuid() == 0:
        return True
    for parent, folders, files in os.walk(folder):
        for names, mode in ((folders, os.R_OK | os.W_OK | os.X_OK), (files, os.R_OK)):
            paths = (os.path.join(parent, name) for name in names)
            if not all(os.access(path, mode) or os.path.islink(path) for path in paths):
                return False
    return True
