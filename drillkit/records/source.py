"""Places in the user's own code."""

from drillkit.records.base import Record


class SourceLine(Record):
    file: str
    """Relative to the scenario's folder."""
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


Stack = tuple[SourceLine, ...]
"""Innermost frame first."""
