"""The user's modules that checks import into drillkit's own process."""

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator

from drillkit.probe.sources import is_installed


@contextlib.contextmanager
def forgetting_them() -> Iterator[Callable[[], None]]:
    """Gives the call after which each is read anew."""
    known, wrote_none = set(sys.modules), sys.dont_write_bytecode

    def forget() -> None:
        for name in sys.modules.keys() - known:
            file, top = getattr(sys.modules[name], "__file__", None), name.partition(".")[0]
            is_drillkits = top == "drillkit" or top in sys.stdlib_module_names
            if str(file).endswith(".py") and not (is_drillkits or is_installed(str(file))):
                del sys.modules[name]
        importlib.invalidate_caches()

    sys.dont_write_bytecode = True  # It would not tell two saves within a second apart.
    try:
        yield forget
    finally:
        sys.dont_write_bytecode = wrote_none
