"""The keys of a scenario. docs/scenarios.md describes each."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from drillkit.records.calls import BUILT_IN
from drillkit.scenario.models import Embedder, Model
from drillkit.scenario.section import Section
from drillkit.scenario.swap import Change, Swap
from drillkit.scenario.values import (
    MAY_BE_ONE,
    Command,
    Duration,
    EnvName,
    EnvValue,
    Method,
    RelativePath,
    ServiceName,
    UrlPath,
)

GATEWAY = "gateway"
"""What a scenario calls the stand-in for models, as in `${gateway.url}`."""
GATEWAY_OFFERS = ("url", "host", "port")

Delivery = Literal["exactly-once", "at-least-once", "at-most-once"]
Patterns = Annotated[tuple[str, ...], MAY_BE_ONE]


class Target(Section):
    command: Command
    resume: Command | None = None
    timeout: Duration | None = None
    python: str | None = None
    image: str | None = None
    env: dict[EnvName, EnvValue] = Field(default_factory=dict)
    pass_env: Annotated[tuple[EnvName, ...], MAY_BE_ONE] = ()
    survives: Annotated[tuple[RelativePath, ...], MAY_BE_ONE] | None = None


class Route(Section):
    path: UrlPath
    method: Method | None = None
    status: int = Field(200, ge=200, le=599)
    reply: JsonValue = None
    remember: bool = False
    envelope: str | None = None

    @model_validator(mode="after")
    def _remembers_or_replies(self) -> Self:
        if self.remember and self.model_fields_set & {"method", "status", "reply"}:
            raise ValueError("a route that remembers takes no method, status or reply")
        if self.envelope and not self.remember:
            raise ValueError("envelope needs remember: true")
        return self


class BaseService(Section):
    offers: ClassVar[tuple[str, ...]]
    """What `${name.…}` can ask of it."""

    delivery: Delivery = "exactly-once"


class HttpService(BaseService):
    offers = ("url", "host", "port")

    kind: Literal["http"]
    idempotency: Literal["stripe", "ietf", "none"] = "none"
    idempotency_header: str = "Idempotency-Key"
    idempotent_methods: Annotated[tuple[Method, ...], MAY_BE_ONE] = ("PUT", "DELETE")
    routes: tuple[Route, ...] = ()


class SmtpService(BaseService):
    offers = ("host", "port")

    kind: Literal["smtp"]


class FilesService(BaseService):
    offers = ("path",)

    kind: Literal["files"]
    path: RelativePath
    ignore: Patterns = ()


Service = Annotated[HttpService | SmtpService | FilesService, Field(discriminator="kind")]


class Compare(Section):
    ignore: Patterns = ()
    unordered: Patterns = ()
    ids: Patterns = ()


def _blank_is_built_in(value: object) -> object:
    return {} if value is None else value


_MAY_BE_BLANK = BeforeValidator(_blank_is_built_in)


class Scenario(Section):
    name: str = Field(min_length=1)
    target: Target
    services: dict[ServiceName, Service] = Field(default_factory=dict)
    models: dict[ServiceName, Annotated[Model, _MAY_BE_BLANK]] = Field(default_factory=dict)
    embeddings: dict[ServiceName, Annotated[Embedder, _MAY_BE_BLANK]] = Field(default_factory=dict)
    swap: Swap | None = None
    compare: Compare = Compare()
    expect_refused: Patterns = ()

    def model_for(self, new: bool) -> tuple[str, Model]:
        """The chat model that serves on the old side of the swap, or on the new."""
        name = _serving(self.swap or Change(), new) or next(iter(self.models), BUILT_IN)
        return name, self.models.get(name, Model())

    def embedder_for(self, new: bool) -> tuple[str, Embedder]:
        change = self.swap.embeddings if self.swap else Change()
        name = _serving(change, new) or next(iter(self.embeddings), BUILT_IN)
        return name, self.embeddings.get(name, Embedder())

    def target_for(self, new: bool) -> Target:
        swap, old = self.swap, self.target
        if not (new and swap):
            return old
        changes = {
            "command": swap.command or old.command,
            # The old way to resume would start the old program.
            "resume": swap.resume or (None if swap.command else old.resume),
            "python": swap.python or old.python,
            "image": swap.image or old.image,
            "env": old.env | swap.env,
        }
        return old.model_copy(update=changes)


def _serving(change: Change, new: bool) -> str | None:
    return change.new if new else change.old


class Project(BaseModel):
    """A scenario, and where it came from."""

    model_config = ConfigDict(frozen=True)

    scenario: Scenario
    folder: Path
    file: Path | None = None
    """None for `drillkit run -- COMMAND`."""

    def with_target(self, **changes: object) -> "Project":
        target = self.scenario.target.model_copy(update=changes)
        scenario = self.scenario.model_copy(update={"target": target})
        return self.model_copy(update={"scenario": scenario})

    def moved_to(self, folder: Path) -> "Project":
        """The same project in a copy of its folder on another machine."""

        def moved(words: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(
                str(folder / Path(word).relative_to(self.folder))
                if Path(word).is_relative_to(self.folder)
                else word
                for word in words
            )

        def commands(section: Target | Swap) -> dict[str, object]:
            words = {"command": section.command, "resume": section.resume}
            return {key: moved(value) for key, value in words.items() if value}

        target, swap = self.scenario.target, self.scenario.swap
        sections = {
            "target": target.model_copy(update=commands(target)),
            "swap": swap and swap.model_copy(update=commands(swap)),
        }
        scenario = self.scenario.model_copy(update=sections)
        return self.model_copy(update={"scenario": scenario, "folder": folder})
