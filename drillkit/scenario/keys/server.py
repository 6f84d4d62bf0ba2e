"""The keys under `target.server`. docs/reference/targets.md describes each."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from drillkit.scenario.section import Section
from drillkit.scenario.values import EnvValue, Fixed, Many, Method, Port

REPLY = "reply"
"""`${reply.FIELD}` is a field of what the server has answered so far."""


class _Request(Section):
    path: str = Field(pattern="^/")
    method: Method | None = None
    body: JsonValue = Field(default=None, alias="json")
    headers: dict[str, EnvValue] = Field(default_factory=dict)

    @property
    def texts(self) -> JsonValue:
        """Where it may hold references."""
        return [self.path, self.body, [*self.headers.values()]]


class Order(_Request):
    """A request that makes the server do something."""

    also_ok: Many[int] = ()


class ServerApproval(Order):
    when: Fixed[JsonValue]


class Fetch(_Request):
    until: Many[Fixed[JsonValue]] = ()


def _by_path(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


class Server(Section):
    port: Port = 8000
    ready: str | None = Field(default=None, pattern="^/")
    start: Annotated[Many[Order], Field(min_length=1)]
    recover: Many[Order] = ()
    approvals: Many[ServerApproval] = ()
    outcome: Annotated[Fetch | None, BeforeValidator(_by_path, Fetch | str | None)] = None

    @property
    def compares_start(self) -> bool:
        """With no `outcome`, its last reply stands in, if a resume has to give that one too."""
        return not (self.outcome or self.recover or self.start[-1].also_ok)

    @model_validator(mode="after")
    def _can_see_a_question(self) -> Self:
        if self.approvals and not (self.outcome and self.outcome.until):
            raise ValueError(
                "approvals need an outcome with `until`, in which `when` is looked for"
            )
        return self
