"""What a fault declares, and the keys under `faults:` that follow from that."""

import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, ConfigDict, GetCoreSchemaHandler, with_config
from typing_extensions import TypedDict

from drillkit.records.faults import Manner
from drillkit.records.points import Point, Trait
from drillkit.registry import Registry
from drillkit.scenario.section import Section

if TYPE_CHECKING:
    from drillkit.scenario.schema import Scenario


@dataclass(frozen=True, kw_only=True)
class Fault:
    manner: Manner
    strikes_at: Callable[[Point], bool]
    """Which of the baselines' points get a trial."""
    strike: Callable[[Any, Point, Any], Awaitable[None]]
    """Takes a `TrialRun`, the point and the settings, and sees the trial through all its lives."""
    settings: type[Section] = Section
    """Its keys in a scenario. Each needs a default."""
    needs: Callable[["Scenario"], str | None] = lambda _: None
    """Why it cannot strike in a scenario, in words that follow its name."""
    most_trials: Callable[[Any], int | None] = lambda _: None
    """By its settings."""
    strikes_a_child: bool = False
    """It gets only the points that a child process was at."""
    needs_trait: Trait | None = None
    """It gets only the points at which a stand-in has said this of the request."""
    needs_in_words: str = ""
    """For a drill in which it has no point: what would give it one."""
    runs_alone: bool = False
    """It disturbs what all trials share, such as a server."""


FAULTS = Registry("drillkit.faults", "drillkit.faults", "FAULT", Fault)


def _by_name(data: object) -> object:
    """Also takes a name, or a list of names and mappings."""
    named: dict[str, object] = {}
    for item in data if isinstance(data, list) else [data]:
        if not isinstance(item, str | dict):
            return data
        more = {item: None} if isinstance(item, str) else item
        if twice := sorted(named.keys() & more.keys()):
            raise ValueError(f"{twice[0]} is listed twice")
        named |= more
    return {name: {} if keys is None else keys for name, keys in named.items()}


@functools.cache
def _installed() -> Any:
    keys = {name: fault.settings for name, fault in FAULTS.items()}
    mapping = TypedDict("Faults", keys, total=False)  # type: ignore[misc]
    return Annotated[with_config(ConfigDict(extra="forbid"))(mapping), BeforeValidator(_by_name)]


class _AnyInstalled:
    """The faults are looked up only when a scenario is read."""

    def __get_pydantic_core_schema__(self, _: object, handler: GetCoreSchemaHandler) -> Any:
        return handler.generate_schema(_installed())

    def __get_pydantic_json_schema__(self, core: Any, handler: Any) -> Any:
        name, mapping = {"enum": list(FAULTS)}, handler(core)
        for keys in handler.resolve_ref_schema(mapping)["properties"].values():
            keys["anyOf"] = [{"$ref": keys.pop("$ref")}, {"type": "null"}]
        many = {"type": "array", "items": {"anyOf": [name, mapping]}}
        return {"anyOf": [mapping, name, many, {"type": "null"}]}


Faults = Annotated[dict[str, Section], _AnyInstalled()]
"""The settings of each fault that is asked for, by its name."""
