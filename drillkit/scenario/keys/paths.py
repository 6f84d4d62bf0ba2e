"""The keys under `inputs:` and `explore:`. docs/reference/paths.md describes each."""

from typing import Annotated

from pydantic import BeforeValidator, Field, JsonValue

from drillkit.scenario.keys.server import Order, Outcome, Preparation, ServerApproval
from drillkit.scenario.keys.target import Approval, Process, Target
from drillkit.scenario.section import Section
from drillkit.scenario.values import EnvName, EnvValue, Many, ServiceName, Text

MAX_INPUTS = 500
OF_A_GRAPH = ("input", "context", "approvals")


class Requests(Section):
    setup: Many[Preparation] = ()
    start: Annotated[Many[Order], Field(min_length=1)] = ()
    recover: Many[Order] = ()
    approvals: Many[ServerApproval] = ()
    outcome: Outcome = None


class Input(Section):
    input: JsonValue = None
    context: dict[str, JsonValue] | None = None
    approvals: Many[Approval] = ()
    server: Requests | None = None
    args: Many[Text] = ()
    env: dict[EnvName, EnvValue] = Field(default_factory=dict)

    def applied_to(self, target: Target) -> Target:
        """But for `args`, which follow whichever command the target turns out to have."""
        changes = {key: value for key, value in _given(self).items() if key in OF_A_GRAPH}
        if self.server and target.server:
            changes["server"] = target.server.model_copy(update=_given(self.server))
        if self.server and target.processes:
            changes["processes"] = {x: self._asking(y) for x, y in target.processes.items()}
        return target.model_copy(update=changes).with_env(self.env)

    def _asking(self, process: Process) -> Process:
        if not (self.server and process.server and process.server.start):
            return process
        server = process.server.model_copy(update=_given(self.server))
        return process.model_copy(update={"server": server})


class Explore(Section):
    runs: int = Field(default=100, ge=1, le=10_000)
    """The most runs with no kill that the search may make."""
    paths: int = Field(default=12, ge=1, le=MAX_INPUTS)
    """The most paths that it may add."""


def _given(section: Section) -> dict[str, object]:
    return {key: getattr(section, key) for key in section.model_fields_set}


def _blank_changes_nothing(value: object) -> object:
    return {} if value is None else value


def _by_switch(value: object) -> object:
    if isinstance(value, str | bool):
        if (word := str(value).lower()) not in ("true", "false", "yes", "no", "on", "off"):
            raise ValueError("expected true, false, or keys such as runs: 200")
        return {} if word in ("true", "yes", "on") else None
    return value


_Inputs = dict[ServiceName, Annotated[Input, BeforeValidator(_blank_changes_nothing, Input | None)]]
# The name of a file has been replaced with its lines by then.
Inputs = Annotated[
    _Inputs, Field(max_length=MAX_INPUTS), BeforeValidator(lambda x: x, _Inputs | str)
]
ExploreOrSwitch = Annotated[Explore | None, BeforeValidator(_by_switch, Explore | bool | None)]
