"""All that one drill makes outside its results, and the promise that none of it stays."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from drillkit.ownership.names import DRILL_LABEL, FOLDER_PREFIX, INSIDE, new_name
from drillkit.ownership.sweep import folders, in_the_engine, is_of_the_dead, remove_folder, sweep
from drillkit.ownership.watchdog import Watchdog


class OwnContainer(NamedTuple):
    """The one that a pool runs in, where the engine is not the caller's own."""

    id: str
    image: str
    drill: str
    """The name of the caller's claim."""
    volume: Path
    volume_on_the_engine: Path


class Claim:
    def __init__(self, below: Path, container: OwnContainer | None = None) -> None:
        # The caller's claim covers what is named after it, and this one leaves its container be.
        self.name, self.container = container.drill + INSIDE if container else new_name(), container
        self.folder = below.resolve() / f"{FOLDER_PREFIX}{self.name}"
        self._uses_the_engine = False

    def join_the_engine(self) -> dict[str, str]:
        """Returns the labels for what is made there."""
        if not self._uses_the_engine:
            self._uses_the_engine = True
            sweep(is_of_the_dead, in_the_engine)  # An engine has addresses for only 30 networks.
        return {DRILL_LABEL: self.name}

    def on_the_engine(self, path: Path) -> str:
        """What to mount for one of its folders."""
        if own := self.container:
            path = own.volume_on_the_engine / path.relative_to(own.volume)
        return str(path)

    def clear_the_engine(self) -> None:
        """Of what an interrupted clearing-up has missed."""
        if self._uses_the_engine:
            sweep(lambda each: each.name.startswith(self.name), in_the_engine)


@contextlib.contextmanager
def open_claim(below: Path | None = None, container: OwnContainer | None = None) -> Iterator[Claim]:
    """First sweeps what dead drills have left."""
    if any(map(is_of_the_dead, folders())):
        sweep(is_of_the_dead, in_the_engine, folders)
    claim = Claim(
        container.volume if container else below or Path(tempfile.gettempdir()), container
    )
    watchdog = Watchdog()
    try:
        claim.folder.mkdir(0o700)
        yield claim
    finally:
        claim.clear_the_engine()
        # What cannot be cleared away must not cost the drill its verdict, and is left to the dog.
        with contextlib.suppress(OSError):
            remove_folder(claim.folder)
            watchdog.dismiss()
