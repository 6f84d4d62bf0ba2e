"""What drillkit takes from `docker compose config`. A key that is not here is never applied."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML

from drillkit.common.errors import SetupError
from drillkit.common.wording import last_lines
from drillkit.scenario.compose.named_files import files_behind
from drillkit.scenario.reading.files_read import about_to_read

USUAL_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_SECONDS = 60


def _text(value: object) -> object:
    """Compose doubles each dollar sign in what it prints."""
    return value.replace("$$", "$") if isinstance(value, str) else value


# Compose 1 leaves some values in their short forms.
def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _port(value: object) -> object:
    inside = value["target"] if isinstance(value, dict) else str(value).rpartition(":")[2]
    return str(inside).partition("/")[0].partition("-")[0]


def _mount(value: object) -> object:
    if not isinstance(value, str):
        return value
    source, target = value.split(":")[:2] if ":" in value else ("", value)
    return {
        "type": "bind" if os.path.isabs(source) else "volume",
        "source": source,
        "target": target,
    }


_Text = Annotated[str, BeforeValidator(_text)]
_Words = Annotated[list[_Text], BeforeValidator(_words)]
_Port = Annotated[int, BeforeValidator(_port)]


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class Build(_Part):
    context: str = "."
    dockerfile: str = "Dockerfile"
    dockerfile_inline: str | None = None
    args: dict[str, _Text | None] = {}
    target: str | None = None


class Mount(_Part):
    type: str
    source: str = ""
    target: str


class _Dependency(_Part):
    condition: str = ""


class _Network(_Part):
    aliases: list[str] = []


class _Deploy(_Part):
    replicas: int | None = None


class Container(_Part):
    """A service of the file."""

    image: str | None = None
    build: Build | None = None
    entrypoint: _Words | None = None
    command: _Words | None = None
    working_dir: str | None = None
    environment: dict[str, _Text | None] = {}
    ports: list[_Port] = []
    expose: list[_Port] = []
    volumes: list[Annotated[Mount, BeforeValidator(_mount)]] = []
    depends_on: dict[str, _Dependency] = {}
    container_name: str | None = None
    hostname: str | None = None
    networks: dict[str, _Network | None] = {}
    deploy: _Deploy = Field(default_factory=_Deploy)
    scale: int | None = None
    profiles: list[str] = []
    name: str = ""
    """As the file has it."""

    @property
    def env(self) -> dict[str, str]:
        return {name: value for name, value in self.environment.items() if value is not None}

    @property
    def port(self) -> int | None:
        return next(iter([*self.ports, *self.expose]), None)

    @property
    def replicas(self) -> int:
        return next(each for each in (self.scale, self.deploy.replicas, 1) if each is not None)

    @property
    def hosts(self) -> list[str]:
        aliases = (x for network in self.networks.values() if network for x in network.aliases)
        names = filter(None, (self.name, self.container_name, self.hostname, *aliases))
        return list(dict.fromkeys(each.lower() for each in names))


def read_containers(files: Sequence[Path], passed: Sequence[str]) -> dict[str, Container]:
    """Of the caller's variables, the files see only those that are `passed`."""
    about_to_read(files_behind(files))
    if missing := next((file for file in files if not file.is_file()), None):
        raise SetupError(f"there is no Compose file at {missing}")
    env = {x: os.environ[x] for x in ("PATH", "HOME", "DOCKER_CONFIG", *passed) if x in os.environ}
    env["PWD"] = str(files[0].parent)
    options = [word for file in files for word in ("--file", str(file))]
    try:
        done = _run([*_compose(env), *options, "config"], env)
    except subprocess.TimeoutExpired:
        raise SetupError(f"Compose did not read {files[0]} within {_SECONDS} s") from None
    if done.returncode:
        raise SetupError(f"Compose cannot read {files[0]}:\n{last_lines(done.stderr)}")
    services: dict[str, Any] = YAML(typ="safe").load(done.stdout).get("services") or {}
    containers = (_container(name, keys, files[0]) for name, keys in services.items())
    return {x.name: x for x in containers if x.replicas and not x.profiles}


def _container(name: str, keys: dict[str, Any], file: Path) -> Container:
    try:
        return Container.model_validate(keys | {"name": name})
    except ValidationError as error:  # Its own text would quote values, which may be secrets.
        first = error.errors()[0]
        place = ".".join(map(str, (name, *first["loc"])))
        raise SetupError(f"drillkit cannot read {place} in {file}: {first['msg']}") from None


def _compose(env: dict[str, str]) -> list[str]:
    if shutil.which("docker") and not _run(["docker", "compose", "version"], env).returncode:
        return ["docker", "compose"]
    if shutil.which("docker-compose"):
        return ["docker-compose"]
    raise SetupError(
        "target.compose needs `docker compose` or `docker-compose`, and there is neither. Install "
        "Docker's Compose plugin, or docker-compose from conda-forge."
    )


def _run(words: list[str], env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        words,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=_SECONDS,
    )
