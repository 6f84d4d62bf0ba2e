"""The keys of an `http` service."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from drillkit.records.history import ROUTE, History
from drillkit.scenario.keys.services import WEB_PORTS, NetworkService, Service
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.section import Section
from drillkit.scenario.values import (
    Fixed,
    HttpUrl,
    Many,
    Method,
    Text,
    UrlPath,
)
from drillkit.services.kinds.container import ContainerService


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


class HttpService(NetworkService):
    usual_ports = WEB_PORTS
    has_routes = True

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

    @property
    def behind(self) -> str | None:
        return self.forward_to

    @property
    def honours_keys(self) -> bool:
        return self.idempotency != "none"

    @property
    def declared_reads(self) -> list[str]:
        return [route.path for route in self.routes if route.read]

    def may_only_read(self, method: str, path: str) -> bool:
        """Any POST may, until a route says that it writes."""
        writes = any(x.path == path and (x.read is False or x.remember) for x in self.routes)
        return method == "POST" and not writes

    def mistakes(self, others: Mapping[str, Service]) -> Iterator[tuple[str, str]]:
        containers = [name for name, spec in others.items() if isinstance(spec, ContainerService)]
        if self.forward_to and self.forward_to not in containers:
            yield "forward_to", unknown("container", self.forward_to, containers)

    def notes(self, name: str, baselines: Sequence[History]) -> Iterator[str]:
        taken = [(x.service, x.metadata.get(ROUTE)) for each in baselines for x in each.attempts]
        for index, route in enumerate(self.routes):
            if route.when and (name, index) not in taken:
                yield (
                    f"No run with no kill took the route {route.path} of {name} with `when: "
                    f"{route.when}`. Check that the body holds this text, and that no earlier "
                    "route fits."
                )
