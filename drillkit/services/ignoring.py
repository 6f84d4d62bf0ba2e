"""For the services whose `ignore` lists globs of the names that they hold."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING


class IgnoresNames:
    """It comes before `Service` among the bases."""

    if TYPE_CHECKING:  # Each declares the key itself, to keep the order of its keys.
        ignore: tuple[str, ...]

    @property
    def globs(self) -> Mapping[str, Sequence[str]]:
        return {"ignore": self.ignore}
