from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    """A value that never changes once made, and that round-trips through JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def with_fields(self, **fields: Any) -> Self:
        """As `model_copy`, for records that come by the thousand. It takes less time and memory,
        since it leaves `model_fields_set` as it is."""
        changed = object.__new__(type(self))
        changed.__setstate__(
            {
                "__dict__": vars(self) | fields,
                "__pydantic_fields_set__": self.__pydantic_fields_set__,
                "__pydantic_extra__": self.__pydantic_extra__,
                "__pydantic_private__": self.__pydantic_private__,
            }
        )
        return changed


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
