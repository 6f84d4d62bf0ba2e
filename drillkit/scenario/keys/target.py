"""The keys under `target:`. scenarios.md and targets.md in docs/reference describe each."""

import graphlib
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from drillkit.records.points import CLIENT, OWN_NAME
from drillkit.scenario.keys.server import Server
from drillkit.scenario.section import Section
from drillkit.scenario.values import (
    AbsolutePath,
    Command,
    Duration,
    EnvName,
    EnvValue,
    Fixed,
    Host,
    Many,
    RelativePath,
    ServiceName,
    Slashed,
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
_OF_A_BUILD = ("build_args", "build_context", "build_stage")
_OF_ONE_PROCESS = ("command", "resume", "server")
_OF_A_SYSTEM = ("client", "processes", "replicas")
_AMONG_OTHERS = {"replicas", "after", "hosts"}
MAX_PROCESSES = 16


class Approval(Section):
    when: Text = ""
    node: str | None = None
    answer: Fixed[JsonValue] = None


def _none_if_off(value: object) -> object:
    """For a port that a Compose file declares, and at which nothing listens."""
    return None if value in (False, "false") else value


class Process(Section):
    """One of a system's. What it does not give, it has from the target."""

    command: Command | None = None
    resume: Command | None = None
    server: Annotated[Server | None, BeforeValidator(_none_if_off, Server | bool | None)] = None
    env: dict[EnvName, EnvValue] = Field(default_factory=dict)
    replicas: int = Field(default=1, ge=1, le=MAX_PROCESSES)
    after: Many[ServiceName] = ()
    hosts: Many[Host] = ()
    workdir: RelativePath | AbsolutePath | None = None

    probe: bool | None = None
    python: Fixed[Slashed] | None = None
    image: Fixed[str] | None = None
    dockerfile: RelativePath | None = None
    build_args: dict[EnvName, Fixed[EnvValue]] = Field(default_factory=dict)
    build_context: RelativePath | None = None
    build_stage: Fixed[str] | None = None
    entrypoint: bool = True

    @property
    def platform(self) -> tuple[str | None, ...]:
        """What it names to run on."""
        return self.image, self.dockerfile, self.python

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if self.server and self.replicas > 1:
            raise ValueError("a server has one address, so it cannot have replicas")
        if self.image and self.dockerfile:
            raise ValueError("give either an image or a dockerfile")
        return self


class Composed(Section):
    """Those of a target's keys that say how to read its Compose files."""

    model_config = ConfigDict(extra="ignore")

    compose: Many[RelativePath] = ()
    leave_out: Many[str] = ()
    python: Slashed | None = None
    pass_env: Many[EnvName] = ()
    volumes: Many[Slashed] = ()


class Target(Section):
    command: Command | None = None
    resume: Command | None = None
    server: Server | None = None

    client: Command | None = None
    processes: dict[ServiceName, Process] = Field(default_factory=dict)
    replicas: int = Field(default=1, ge=1, le=MAX_PROCESSES)
    quiet: Duration | None = None
    compose: Many[RelativePath] = ()
    leave_out: Many[str] = ()

    graph: Fixed[Slashed] | None = Field(default=None, min_length=1)
    input: JsonValue = None
    context: dict[str, JsonValue] | None = None
    config: dict[str, JsonValue] = Field(default_factory=dict)
    durability: Literal["sync", "async", "exit"] | None = None
    approvals: Many[Approval] = ()

    probe: bool | None = None
    python: Fixed[Slashed] | None = None
    image: Fixed[str] | None = None
    dockerfile: RelativePath | None = None
    build_args: dict[EnvName, Fixed[EnvValue]] = Field(default_factory=dict)
    build_context: RelativePath | None = None
    build_stage: Fixed[str] | None = None
    entrypoint: bool = True
    volumes: Many[AbsolutePath] = ()
    workdir: RelativePath | AbsolutePath | None = None

    timeout: Duration | None = None
    env: dict[EnvName, EnvValue] = Field(default_factory=dict)
    pass_env: Many[EnvName] = ()
    survives: Many[RelativePath] | None = None
    exclude: Many[Fixed[Slashed]] = ()
    include: Many[Fixed[Slashed]] = ()
    starts_from_checkpoint: bool = False

    @property
    def is_a_system(self) -> bool:
        """Several processes run at once, and a kill strikes one of them."""
        return bool(self.client or self.processes or self.replicas > 1)

    @property
    def programs(self) -> dict[str, "Target"]:
        """Each process as if it were the only one, by its name. That of `command` is empty."""
        if not self.is_a_system:
            return {"": self}
        processes = self.processes or {"": Process(replicas=self.replicas)}
        if self.client:
            processes = processes | {CLIENT: Process(command=self.client, resume=None, server=None)}
        return {name: self._as_one(each) for name, each in processes.items()}

    def _as_one(self, process: Process) -> "Target":
        own = {key: getattr(process, key) for key in process.model_fields_set - _AMONG_OTHERS}
        if process.image or process.dockerfile:
            own = {"image": None, "dockerfile": None} | own
        alone = {"client": None, "processes": {}, "replicas": 1, "env": self.env | process.env}
        return self.model_copy(update=own | alone)

    def with_env(self, env: Mapping[str, str]) -> "Target":
        """These variables win over those of each process too."""
        processes = {
            name: each.model_copy(update={"env": {**each.env, **env}})
            for name, each in self.processes.items()
        }
        return self.model_copy(update={"env": {**self.env, **env}, "processes": processes})

    def with_build(self, keys: Mapping[str, object]) -> "Target":
        """Where all processes name the same image or Python, as under Compose, that is replaced."""
        platforms = {each.platform for each in self.processes.values()}
        if len(platforms) != 1 or not any(platforms.pop()):
            return self.model_copy(update=keys)
        processes = {name: each.model_copy(update=keys) for name, each in self.processes.items()}
        return self.model_copy(update={"processes": processes})

    def replicas_of(self, process: str) -> int:
        if process in self.processes:
            return self.processes[process].replicas
        return 1 if process == CLIENT else self.replicas

    @property
    def servers(self) -> dict[str, Server]:
        """By process."""
        return {name: each.server for name, each in self.programs.items() if each.server}

    @property
    def requests(self) -> Server | None:
        """The server whose client drillkit plays."""
        return next((each for each in self.servers.values() if each.start), None)

    @property
    def has_image(self) -> bool:
        return any(each.image or each.dockerfile for each in self.programs.values())

    @property
    def has_probe(self) -> bool:
        """Unless the scenario says, anything that may start Python is expected to."""
        if self.is_a_system:
            return any(each.has_probe for each in self.programs.values())
        program = PurePosixPath(self.command[0]).name if self.command else ""
        return program not in _OTHER_LANGUAGES if self.probe is None else self.probe

    @property
    def title(self) -> str:
        if self.command:
            return shlex.join(self.command)
        if self.processes:
            return f"the processes {', '.join(self.processes)}"
        return f"the graph {self.graph}" if self.graph else f"{self.image or self.dockerfile}"

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = self.model_fields_set
        if not (self.command or self.graph or self.processes or self.has_image):
            raise ValueError("a target needs a command, a graph or an image")
        if self.graph and (others := sorted(given & {*_OF_ONE_PROCESS, *_OF_A_SYSTEM})):
            raise ValueError(f"drillkit runs a graph itself, so it takes no {others[0]}")
        if self.graph and not self.has_probe:
            raise ValueError("drillkit cannot run a graph without its probe")
        if self.image and self.dockerfile:
            raise ValueError("give either an image or a dockerfile")
        needs = [
            (_OF_A_GRAPH, self.graph, "a graph"),
            (_OF_AN_IMAGE, self.has_image, "an image or a dockerfile"),
            (_OF_A_BUILD, self.dockerfile, "a dockerfile"),
            (("leave_out",), self.compose, "a Compose file"),
        ]
        for keys, is_there, what in needs:
            if not is_there and (key := next((key for key in keys if key in given), None)):
                hint = "; a server's go under server" * (key == "approvals")
                raise ValueError(f"{key} needs {what}{hint}")
        return self

    @model_validator(mode="after")
    def _is_a_sound_system(self) -> Self:
        given, servers = self.model_fields_set, self.servers
        if self.processes and (others := sorted(given & {*_OF_ONE_PROCESS, "replicas"})):
            raise ValueError(f"with processes, {others[0]} goes under one of them")
        if CLIENT in self.processes:
            raise ValueError(f"no process may be called {CLIENT}; give target.client its command")
        if self.server and self.replicas > 1:
            raise ValueError("a server has one address, so it cannot have replicas")
        if sum(bool(each.start) for each in servers.values()) > 1:
            raise ValueError("only one process may have requests under server.start")
        for each in self.programs.values():
            if each.workdir and each.workdir.startswith("/") != each.has_image:
                raise ValueError("workdir is an absolute path in an image, and else a relative one")
        if not self.is_a_system:
            if self.server and not self.server.start:
                raise ValueError("a server needs requests under server.start, or a client")
            if self.quiet:
                raise ValueError("quiet needs a client or processes")
            return self
        if self.survives is not None:
            raise ValueError("the processes share one workspace, so survives cannot be applied")
        if sum(map(self.replicas_of, self.programs)) > MAX_PROCESSES:
            raise ValueError(f"at most {MAX_PROCESSES} processes can run in a trial")
        for name, each in self.programs.items():
            if name and not (each.command or each.has_image):
                raise ValueError(f"the process {name} needs a command or an image")
        waits = {name: each.after for name, each in self.processes.items()}
        if strangers := sorted({x for names in waits.values() for x in names} - waits.keys()):
            raise ValueError(f"after names {strangers[0]}, which is no process")
        try:
            graphlib.TopologicalSorter(waits).prepare()
        except graphlib.CycleError as circle:
            raise ValueError(f"{' and '.join(circle.args[1][1:])} would wait for ever") from None
        return self
