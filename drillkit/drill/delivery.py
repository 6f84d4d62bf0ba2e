"""What goes wrong once there is a verdict must not take the verdict with it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.records.audit import Audit
from drillkit.records.gate import Gate
from drillkit.records.results import Results


class Undelivered(SetupError):
    """There is a verdict, but it has not reached every place that it was meant for."""

    concluded: Results | Gate | Audit


@contextlib.contextmanager
def delivering(concluded: Results | Gate | Audit, folder: Path) -> Iterator[None]:
    try:
        yield
    except (SetupError, OSError) as error:
        undelivered = Undelivered(str(error))
        undelivered.concluded = concluded.stored_in(folder)
        raise undelivered from error
