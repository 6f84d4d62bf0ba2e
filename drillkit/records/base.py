from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    """A value that never changes once made, and that round-trips through JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Conclusion(Record):
    """What a drill, an audit or a gate comes to."""

    place: Path | None = Field(default=None, exclude=True, repr=False)
    """Folders move, so this is not stored."""

    @property
    def folder(self) -> Path:
        """Where it is stored, beside its report.html."""
        assert self.place, "only what drillkit.api returns has a folder"
        return self.place

    def stored_in(self, folder: Path) -> Self:
        return self.model_copy(update={"place": folder.resolve()})
