"""The keys of an `http` service."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from drillkit.records.attempts import ROUTE, Disposition
from drillkit.records.history import History
from drillkit.scenario.keys.services import WEB_PORTS, NetworkService, Service
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.values import HttpUrl, Many, Method, RelativePath
from drillkit.services.kinds.container import ContainerService
from drillkit.services.kinds.http.presets import NAMES, PresetName, preset_named
from drillkit.services.kinds.http.routes import Route
from drillkit.services.kinds.http.stripe import SEARCH


class HttpService(NetworkService):
    usual_ports = WEB_PORTS
    has_routes = True

    kind: Literal["http"]
    preset: PresetName | None = None
    openapi: RelativePath | None = None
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
    def _with_what_its_keys_imply(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        implied: dict[str, object] = {}
        if data.get("preset") in NAMES:
            preset = preset_named(data["preset"])
            implied = {"hosts": preset.hosts, **preset.defaults}
        if data.get("idempotency_field"):
            implied["idempotency"] = "ietf"
        return data | {key: x for key, x in implied.items() if data.get(key) is None}

    @field_validator("openapi", mode="before")
    @classmethod
    def _is_no_url(cls, value: object) -> object:
        if "://" in str(value):
            raise ValueError("a URL is never fetched; save the file in the scenario's folder")
        return value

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
    def preset_routes(self) -> Sequence[Route]:
        return preset_named(self.preset).routes if self.preset else ()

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
        """Any POST may, until a route says that it writes. A preset knows its reads."""
        writes = any(x.path == path and (x.read is False or x.remember) for x in self.routes)
        return method == "POST" and not (writes or self.preset)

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
        own = (x for each in baselines for x in each.attempts if x.service == name)
        searches = (x for x in own if x.path.endswith(f"/{SEARCH}") and x.method == "GET")
        if self.idempotency == "stripe" and any(
            x.disposition is Disposition.READ for x in searches
        ):
            yield (
                f"A search of {name} finds a new item at once, where Stripe's lags behind. Do not "
                "rely on one to tell whether something was already made."
            )
