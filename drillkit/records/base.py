from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A value that never changes once made, and that round-trips through JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)
