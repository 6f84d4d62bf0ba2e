"""The keys of a `chroma` service."""

from typing import Literal

from pydantic import JsonValue

from drillkit.records.advice import STABLE, Advice
from drillkit.records.attempts import Attempt
from drillkit.scenario.keys.services import Described, NetworkService
from drillkit.scenario.values import Many
from drillkit.services.ignoring import IgnoresNames
from drillkit.services.rows import is_ignored

_ON_REPEATS = Advice(
    "Chroma had stored the items, but the process died before the result of {node} was "
    "stored. The resume ran {node} again, and wrote on top of what was there.",
    f"Upsert each item under an id {STABLE}, such as its source and the number of its chunk. "
    "LangChain makes a new uuid for each document unless it is given `ids`.",
)


class ChromaService(IgnoresNames, NetworkService):
    usual_ports = (8000, 443)
    safe_to_repeat = f"upsert each item under an id {STABLE}"

    kind: Literal["chroma"]
    ignore: Many[str] = ()

    def ignores(self, name: str) -> bool:
        return is_ignored(name, self.ignore)

    @classmethod
    def in_place_of(cls, container: Described) -> dict[str, JsonValue] | None:
        return {} if container.is_of("chroma", "chromadb") else None

    def explains(self, effect: Attempt, cause: str) -> Advice | None:
        return _ON_REPEATS if cause == "row-rewritten" else None
