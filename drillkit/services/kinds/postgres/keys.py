"""The keys of a `postgres` service."""

from typing import Literal, Self

from pydantic import JsonValue, model_validator

from drillkit.scenario.keys.services import Described, NetworkService
from drillkit.scenario.values import EnvName, Fixed
from drillkit.services.rows import Database

_RUN_AT_FIRST = "/docker-entrypoint-initdb.d"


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

    @property
    def callers_variables(self) -> list[str]:
        return [self.server_env] if self.server_env else []

    @property
    def images(self) -> list[str]:
        return [] if self.server_env else [self.image]

    @classmethod
    def hint_for(cls, error: str) -> str:
        is_missing = 'extension "vector" is not available' in error
        return " For pgvector, give the service `image: pgvector/pgvector:pg17`." * is_missing

    @classmethod
    def suggestion(cls, port: int) -> tuple[str, dict[str, JsonValue]] | None:
        return ("db", {}) if port in cls.usual_ports else None

    @classmethod
    def in_place_of(cls, container: Described) -> dict[str, JsonValue] | None:
        if not container.is_of("postgres", "postgresql", "pgvector", "postgis", "timescaledb"):
            return None
        # The official image runs these by their names in the container.
        mounted = sorted(x for x in container.mounts.items() if x[0].startswith(_RUN_AT_FIRST))
        files = (x for _, each in mounted for x in (sorted(each.glob("*")) or [each]))
        schema = [str(x.relative_to(container.folder)) for x in files if x.suffix == ".sql"]
        return {"image": container.image, "schema": [*schema]}
