"""The keys under `services:`. docs/services.md describes each."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, JsonValue, model_validator

from drillkit.scenario.section import Section
from drillkit.scenario.values import (
    Command,
    EnvName,
    EnvValue,
    Fixed,
    Host,
    HttpUrl,
    Many,
    Method,
    Port,
    RelativePath,
    Text,
    UrlPath,
)

Delivery = Literal["exactly-once", "at-least-once", "at-most-once"]


class Route(Section):
    path: Fixed[UrlPath]
    method: Method | None = None
    when: Text = ""
    status: int = Field(200, ge=200, le=599)
    reply: JsonValue = None
    read: bool | None = None
    remember: bool = False
    envelope: str | None = None

    @property
    def answers(self) -> bool:
        """It does more than mark a request as a read or a write."""
        return self.remember or bool(self.model_fields_set & {"status", "reply"})

    @model_validator(mode="after")
    def _remembers_or_replies(self) -> Self:
        if self.remember and self.model_fields_set & {"method", "status", "reply", "read", "when"}:
            raise ValueError("a route that remembers takes no method, status, reply, read or when")
        if self.envelope and not self.remember:
            raise ValueError("envelope needs remember: true")
        return self


class BaseService(Section):
    offers: ClassVar[tuple[str, ...]]
    """What `${name.…}` can ask of it."""

    delivery: Delivery = "exactly-once"


class NetworkService(BaseService):
    usual_ports: ClassVar[tuple[int, ...]] = ()
    """What a host with no port stands for."""

    hosts: Many[Host] = ()

    @property
    def ports(self) -> tuple[int, ...]:
        return self.usual_ports


class HttpService(NetworkService):
    offers = ("url", "host", "port")
    usual_ports = (80, 443)

    kind: Literal["http"]
    idempotency: Literal["stripe", "ietf", "none"] = "none"
    idempotency_header: str = "Idempotency-Key"
    idempotency_field: Annotated[str, Field(min_length=1)] | None = None
    idempotent_methods: Many[Method] = ("PUT", "DELETE")
    routes: Many[Route] = ()
    forward: HttpUrl | None = None
    forward_to: str | None = None
    """A container service."""

    @model_validator(mode="before")
    @classmethod
    def _honours_a_named_field(cls, data: object) -> object:
        if isinstance(data, dict) and data.get("idempotency_field") and not data.get("idempotency"):
            return data | {"idempotency": "ietf"}
        return data

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if self.idempotency_field and "idempotency_header" in self.model_fields_set:
            raise ValueError("give either idempotency_header or idempotency_field")
        return self

    @model_validator(mode="after")
    def _forwards_to_one_place(self) -> Self:
        if self.forward and self.forward_to:
            raise ValueError("give either forward or forward_to")
        return self


class SmtpService(NetworkService):
    offers = ("host", "port", "tls_port")
    usual_ports = (25, 465, 587, 2525)

    kind: Literal["smtp"]


class FilesService(BaseService):
    offers = ("path",)

    kind: Literal["files"]
    path: RelativePath
    ignore: Many[str] = ()


class Database(Section):
    schema_files: Many[RelativePath] = Field(default=(), alias="schema")
    ignore: Many[str] = ()
    random_ids: bool = True


class SqliteService(BaseService, Database):
    offers = ("path",)

    kind: Literal["sqlite"]
    path: RelativePath


class PostgresService(NetworkService, Database):
    offers = ("url", "host", "port", "user", "password", "database")
    usual_ports = (5432,)

    kind: Literal["postgres"]
    image: Fixed[str] = "postgres:17"
    server_env: EnvName | None = None

    @model_validator(mode="after")
    def _has_one_server(self) -> Self:
        if self.server_env and "image" in self.model_fields_set:
            raise ValueError("give either an image, or a server of your own under server_env")
        return self


class ContainerService(NetworkService):
    offers = ("url", "host", "port")

    kind: Literal["container"]
    image: Fixed[str]
    port: Port
    command: Fixed[Command] | None = None
    env: dict[EnvName, Fixed[EnvValue]] = Field(default_factory=dict)
    ready: Fixed[Command] | None = None
    reset: Fixed[Command] | None = None

    @property
    def ports(self) -> tuple[int, ...]:
        return (self.port,)


Service = Annotated[
    HttpService | SmtpService | FilesService | SqliteService | PostgresService | ContainerService,
    Field(discriminator="kind"),
]
