"""The keys under `target:`. scenarios.md and targets.md in docs/reference describe each."""

import shlex
from pathlib import PurePosixPath
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from drillkit.records.points import OWN_NAME
from drillkit.scenario.keys.server import Server
from drillkit.scenario.section import Section
from drillkit.scenario.values import (
    AbsolutePath,
    Command,
    Duration,
    EnvName,
    EnvValue,
    Fixed,
    Many,
    RelativePath,
    Text,
)

OWN_PORT = f"{OWN_NAME}.port"
"""The reference for the port that a server is to listen on."""

_OF_A_GRAPH = ("input", "context", "config", "durability", "approvals")
_OTHER_LANGUAGES = {
    *("node", "nodejs", "npm", "npx", "pnpm", "yarn", "tsx", "bun", "deno"),
    *("java", "dotnet", "go", "ruby", "bundle", "php", "perl"),
}
_OF_AN_IMAGE = ("volumes", "entrypoint")


class Approval(Section):
    when: Text = ""
    node: str | None = None
    answer: Fixed[JsonValue] = None


class Target(Section):
    command: Command | None = None
    resume: Command | None = None
    server: Server | None = None

    graph: Fixed[str] | None = Field(default=None, min_length=1)
    input: JsonValue = None
    context: dict[str, JsonValue] | None = None
    config: dict[str, JsonValue] = Field(default_factory=dict)
    durability: Literal["sync", "async", "exit"] | None = None
    approvals: Many[Approval] = ()

    probe: bool | None = None
    python: Fixed[str] | None = None
    image: Fixed[str] | None = None
    dockerfile: RelativePath | None = None
    build_args: dict[EnvName, Fixed[EnvValue]] = Field(default_factory=dict)
    entrypoint: bool = True
    volumes: Many[AbsolutePath] = ()

    timeout: Duration | None = None
    env: dict[EnvName, EnvValue] = Field(default_factory=dict)
    pass_env: Many[EnvName] = ()
    survives: Many[RelativePath] | None = None
    exclude: Many[Fixed[str]] = ()
    include: Many[Fixed[str]] = ()
    starts_from_checkpoint: bool = False

    @property
    def has_image(self) -> bool:
        return bool(self.image or self.dockerfile)

    @property
    def has_probe(self) -> bool:
        """Unless the scenario says, anything that may start Python is expected to."""
        program = PurePosixPath(self.command[0]).name if self.command else ""
        return program not in _OTHER_LANGUAGES if self.probe is None else self.probe

    @property
    def title(self) -> str:
        if self.command:
            return shlex.join(self.command)
        return f"the graph {self.graph}" if self.graph else f"{self.image or self.dockerfile}"

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = self.model_fields_set
        if not (self.command or self.graph or self.has_image):
            raise ValueError("a target needs a command, a graph or an image")
        if self.graph and (others := sorted(given & {"command", "resume", "server"})):
            raise ValueError(f"drillkit runs a graph itself, so it takes no {others[0]}")
        if self.graph and not self.has_probe:
            raise ValueError("drillkit cannot run a graph without its probe")
        if self.image and self.dockerfile:
            raise ValueError("give either an image or a dockerfile")
        needs = [
            (_OF_A_GRAPH, self.graph, "a graph"),
            (_OF_AN_IMAGE, self.has_image, "an image or a dockerfile"),
            (("build_args",), self.dockerfile, "a dockerfile"),
        ]
        for keys, is_there, what in needs:
            if not is_there and (key := next((key for key in keys if key in given), None)):
                hint = "; a server's go under server" * (key == "approvals")
                raise ValueError(f"{key} needs {what}{hint}")
        return self
