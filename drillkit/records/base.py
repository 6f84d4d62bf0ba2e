from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    """A value that never changes once made, and that round-trips through JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Conclusion(Record):
    """What a drill, an audit or a gate comes to."""

    folder: Path | None = Field(default=None, exclude=True)
    """Where it is stored, beside its report.html. Folders move, so this itself is not stored."""

    def stored_in(self, folder: Path) -> Self:
        return self.model_copy(update={"folder": folder.resolve()})
