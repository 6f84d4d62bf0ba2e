"""The keys under `swap:`. docs/reference/swaps.md describes each."""

from typing import Self

from pydantic import Field, model_validator

from drillkit.scenario.section import Section
from drillkit.scenario.values import (
    Command,
    EnvName,
    EnvValue,
    Fixed,
    Many,
    RelativePath,
    Slashed,
    Text,
)

BUILD_KEYS = ("image", "dockerfile", "python", "graph", "command", "resume")
"""The keys that take the place of the target's own."""


class Change(Section):
    """From one model or build to another."""

    old: Text | None = Field(default=None, alias="from")
    new: Text | None = Field(default=None, alias="to")

    @model_validator(mode="after")
    def _has_two_sides(self) -> Self:
        if (self.old is None) != (self.new is None):
            raise ValueError("from and to go together")
        return self

    @property
    def changes_model(self) -> bool:
        return self.old != self.new


class Refusal(Section):
    """How the target declines to resume."""

    exit_status: int | None = Field(default=None, ge=0, le=255)
    output: str | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _can_be_told(self) -> Self:
        # Python exits with 1 on any error, so that alone would make every crash a refusal.
        if not self.output and self.exit_status in (None, 0, 1):
            raise ValueError("a refusal needs output, or an exit_status other than 0 and 1")
        return self


class Swap(Change):
    embeddings: Change = Change()
    command: Command | None = None
    resume: Command | None = None
    graph: Fixed[Slashed] | None = None
    python: Fixed[Slashed] | None = None
    image: Fixed[str] | None = None
    dockerfile: RelativePath | None = None
    env: dict[EnvName, EnvValue] = Field(default_factory=dict)
    builds: Change = Change()
    hot: bool = True
    exact: Many[str] = ()
    unsafe: Many[str] = ()
    refusal: Refusal | None = None
    strict: bool = False
    tolerance: float = Field(default=0.9, ge=0, le=1)
    owner: str | None = None

    @property
    def changes_build(self) -> bool:
        return bool(self.env) or any(getattr(self, key) for key in BUILD_KEYS)

    @property
    def can_be_hot(self) -> bool:
        """A new build cannot take over a process."""
        return self.hot and not self.changes_build

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.changes_model or self.embeddings.changes_model or self.changes_build):
            raise ValueError(
                "this swap changes nothing; give it two models (from, to), or embeddings, env, "
                "command, graph, python or image"
            )
        return self
