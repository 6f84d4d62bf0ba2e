"""The keys under `target.server`. docs/reference/targets.md describes each."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from drillkit.scenario.section import Section
from drillkit.scenario.values import EnvValue, Fixed, Many, Method, Port, ServiceName

REPLY = "reply"
"""`${reply.FIELD}` is a field of what the server has answered so far."""
BLIND_APPROVAL = "approvals need an outcome with `until`, in which `when` is looked for"


class Capture(Section):
    """Where in a reply a value is."""

    field: Fixed[str] | None = Field(default=None, min_length=1)
    header: Fixed[str] | None = Field(default=None, min_length=1)
    cookie: Fixed[str] | None = Field(default=None, min_length=1)
    when: Fixed[JsonValue] = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.field, self.header, self.cookie))) != 1:
            raise ValueError("give one of field, header and cookie")
        if self.when is not None and not self.field:
            raise ValueError("`when` picks an event of a stream, so it needs a field")
        return self


def _by_field(value: object) -> object:
    return {"field": value} if isinstance(value, str) else value


_Captured = Annotated[Capture, BeforeValidator(_by_field, Capture | str)]


class Request(Section):
    path: str = Field(pattern=r"^(/|\$\{)")
    method: Method | None = None
    body: JsonValue = Field(default=None, alias="json")
    form: dict[str, Many[EnvValue]] | None = None
    headers: dict[str, EnvValue] = Field(default_factory=dict)
    capture: dict[ServiceName, _Captured] = Field(default_factory=dict)
    until: Many[Fixed[JsonValue]] = ()

    @property
    def texts(self) -> JsonValue:
        """Where it may hold references."""
        fields: JsonValue = [text for texts in (self.form or {}).values() for text in texts]
        return [self.path, self.body, fields, [*self.headers.values()]]

    @property
    def verb(self) -> str:
        return self.method or "POST"

    @property
    def title(self) -> str:
        return f"{self.verb} {self.path}"

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if self.body is not None and self.form is not None:
            raise ValueError("give either json or form")
        return self


class Order(Request):
    """A request that makes the server do something."""

    also_ok: Many[int] = ()


class Preparation(Order):
    login: bool = False


class ServerApproval(Order):
    when: Fixed[JsonValue]


class Fetch(Request):
    @property
    def verb(self) -> str:
        return self.method or ("GET" if self.body is None and self.form is None else "POST")


def _by_path(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


Outcome = Annotated[Fetch | None, BeforeValidator(_by_path, Fetch | str | None)]


class Server(Section):
    port: Port = 8000
    ready: str | None = Field(default=None, pattern="^/")
    headers: dict[str, EnvValue] = Field(default_factory=dict)
    setup: Many[Preparation] = ()
    start: Annotated[Many[Order], Field(min_length=1)] = ()
    """With none, only the system's other processes make requests."""
    recover: Many[Order] = ()
    approvals: Many[ServerApproval] = ()
    outcome: Outcome = None

    @property
    def captured(self) -> list[str]:
        """The names that its requests give to values."""
        requests = (*self.setup, *self.start, *self.recover, *self.approvals, self.outcome)
        return [name for each in requests if each for name in each.capture]

    @property
    def compares_start(self) -> bool:
        """With no `outcome`, its last reply stands in, if a resume has to give that one too."""
        return not (self.outcome or self.recover or self.start[-1].also_ok)

    @property
    def can_see_a_question(self) -> bool:
        return bool(self.outcome and self.outcome.until) or not self.approvals

    @model_validator(mode="after")
    def _has_no_blind_approval(self) -> Self:
        if not self.can_see_a_question:
            raise ValueError(BLIND_APPROVAL)
        if not self.start and (more := sorted(self.model_fields_set - {"port", "ready"})):
            raise ValueError(f"{more[0]} needs requests under start")
        return self
