"""The keys of a scenario. docs/reference/scenarios.md describes each."""

import itertools
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from drillkit.records.attempts import GRAPH_STORE, TOOL
from drillkit.records.calls import BUILT_IN
from drillkit.records.points import OWN_NAME
from drillkit.scenario.keys.audit import AuditKeys
from drillkit.scenario.keys.faults import FAULTS, Faults
from drillkit.scenario.keys.models import Embedder, Model
from drillkit.scenario.keys.paths import ExploreOrSwitch, Input, Inputs
from drillkit.scenario.keys.services import AnyService, Service
from drillkit.scenario.keys.swap import BUILD_KEYS, Change, Swap
from drillkit.scenario.keys.target import Target
from drillkit.scenario.keys.tools import Tool, ToolOrMark
from drillkit.scenario.section import Section
from drillkit.scenario.values import (
    Fixed,
    Function,
    Host,
    Many,
    Place,
    ServiceName,
    Text,
    Tolerance,
)

GATEWAY = "gateway"
"""What a scenario calls the stand-in for models, as in `${gateway.url}`."""
GATEWAY_OFFERS = ("url", "host", "port")
RESERVED_NAMES = {
    GATEWAY: "the models' stand-in",
    TOOL: "tool calls",
    GRAPH_STORE: "a graph's Store",
    OWN_NAME: "the target",
}
"""No service may be called so."""


class Compare(Section):
    ignore: Many[Fixed[Place]] = ()
    unordered: Many[Fixed[Place]] = ()
    ids: Many[Fixed[Place]] = ()
    tolerance: dict[Place, Tolerance] = Field(default_factory=dict)


def _blank_is_built_in(value: object) -> object:
    return {} if value is None else value


_ModelOrBlank = Annotated[Model, BeforeValidator(_blank_is_built_in, Model | None)]
_EmbedderOrBlank = Annotated[Embedder, BeforeValidator(_blank_is_built_in, Embedder | None)]


class Scenario(Section):
    name: Text = Field(min_length=1)
    target: Target
    inputs: Inputs = Field(default_factory=dict)
    explore: ExploreOrSwitch = None
    services: dict[ServiceName, AnyService] = Field(default_factory=dict)
    models: dict[ServiceName, _ModelOrBlank] = Field(default_factory=dict)
    embeddings: dict[ServiceName, _EmbedderOrBlank] = Field(default_factory=dict)
    model_hosts: Many[Host] = ()
    swap: Swap | None = None
    faults: Faults = Field(default_factory=dict)
    tools: dict[str, ToolOrMark] = Field(default_factory=dict)
    compare: Compare = Compare()
    checks: Many[Function] = ()
    expect_refused: Many[Fixed[str]] = ()
    guesses: Many[Fixed[str]] = ()
    audit: AuditKeys = AuditKeys()

    @property
    def watched_paths(self) -> dict[str, str]:
        """The services that lie in the workspace."""
        paths = {x: y.watched_folder or y.watched_database for x, y in self.services.items()}
        return {name: path for name, path in paths.items() if path}

    @property
    def own_servers(self) -> dict[str, str]:
        """The processes that others can reach, by their names in a reference."""
        servers = self.target.servers if self.target.is_a_system else ()
        return {process or OWN_NAME: process for process in servers}

    @property
    def callers_variables(self) -> list[str]:
        """What a drill takes from the environment of whoever runs it. All are secrets."""
        served = (*self.models.values(), *self.embeddings.values())
        servers = (name for each in self.services.values() for name in each.callers_variables)
        return list(filter(None, (*self.target.pass_env, *(x.key_env for x in served), *servers)))

    @property
    def effect_tools(self) -> list[str]:
        return [name for name, tool in self.tools.items() if tool.is_effect]

    @property
    def stubs(self) -> dict[str, Tool]:
        return {name: tool for name, tool in self.tools.items() if tool.stub}

    def service_named(self, name: str) -> Service:
        """Tool calls, a graph's Store and undeclared files have effects too, but no keys."""
        return self.services.get(name) or Service(kind="")

    def free_name(self, wanted: str, others: Collection[str] = ()) -> str:
        """For a service that advice proposes. Pasted under a name in use, it would replace that."""
        taken = {*self.services, *self.target.processes, *RESERVED_NAMES, *others}
        names = itertools.chain([wanted], (f"{wanted}-{each}" for each in itertools.count(2)))
        return next(name for name in names if name not in taken)

    def cannot_deliver(self, name: str) -> str | None:
        """Why a drill of this scenario cannot strike with that fault."""
        if name not in FAULTS:
            return f"there is no fault {name}; the faults are {', '.join(FAULTS)}"
        manner = FAULTS[name].manner
        if self.target.is_a_system and (manner.overlaps or manner.loses_files):
            return f"{name} needs a target of one process, with no client"
        if manner.overlaps and self.target.server:
            return f"{name} needs two lives at once, and a server's one client cannot drive two"
        return (reason := FAULTS[name].needs(self)) and f"{name} {reason}"

    def settings_of(self, fault: str) -> Section:
        """A replay may name a fault that the scenario does not."""
        return self.faults.get(fault) or FAULTS[fault].settings()

    def model_for(self, new: bool) -> tuple[str, Model]:
        """The chat model that serves on the old side of the swap, or on the new."""
        name = _serving(self.swap or Change(), new) or next(iter(self.models), BUILT_IN)
        return name, self.models.get(name, Model())

    def embedder_for(self, new: bool) -> tuple[str, Embedder]:
        change = self.swap.embeddings if self.swap else Change()
        name = _serving(change, new) or next(iter(self.embeddings), BUILT_IN)
        return name, self.embeddings.get(name, Embedder())

    def input_named(self, name: str) -> Input:
        """With no name, the first."""
        return self.inputs.get(name) or next(iter(self.inputs.values()), Input())

    @property
    def targets(self) -> list[Target]:
        """On each input, and on both sides of the swap."""
        return [self.target_for(new, x) for new in (False, True) for x in self.inputs or [""]]

    @property
    def programs(self) -> list[Target]:
        """Each process of each of the `targets`."""
        return [each for target in self.targets for each in target.programs.values()]

    def target_for(self, new: bool, input_name: str = "") -> Target:
        swap, old = self.swap, self.input_named(input_name).applied_to(self.target)
        if not (new and swap):
            return old
        changes = {key: value for key in BUILD_KEYS if (value := getattr(swap, key))}
        if swap.command:
            changes.setdefault("resume", None)  # The old way to resume would start the old program.
        if swap.image or swap.dockerfile:
            changes = {"image": None, "dockerfile": None} | changes
        return old.with_build(changes).with_env(swap.env)


def _serving(change: Change, new: bool) -> str | None:
    return change.new if new else change.old


class Project(BaseModel):
    """A scenario, and where it came from."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    scenario: Scenario
    folder: Path
    file: Path | None = None
    """None for `drillkit run -- COMMAND`, and for a mapping that was given to the API."""
    is_from_a_mapping: bool = False
    notes: tuple[str, ...] = ()
    """What a verdict must say of how the scenario was read."""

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

        return self.with_commands(moved).model_copy(update={"folder": folder})

    def with_commands(
        self,
        change: Callable[[tuple[str, ...]], tuple[str, ...]],
        python: Callable[[str], str | None] = str,
    ) -> "Project":
        """With each command changed, and each Python that it names."""

        def commands(section: Section) -> dict[str, object]:
            changes: dict[str, Callable[[Any], object]] = {"python": python}
            changes |= dict.fromkeys(("command", "resume", "client"), change)
            return {x: y(value) for x, y in changes.items() if (value := getattr(section, x, None))}

        target, swap = self.scenario.target, self.scenario.swap
        processes = {x: y.model_copy(update=commands(y)) for x, y in target.processes.items()}
        sections = {
            "target": target.model_copy(update=commands(target) | {"processes": processes}),
            "swap": swap and swap.model_copy(update=commands(swap)),
        }
        scenario = self.scenario.model_copy(update=sections)
        return self.model_copy(update={"scenario": scenario})
