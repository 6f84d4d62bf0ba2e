"""The options of the command line as keyword arguments, and their way into `Options`."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from drillkit.common.errors import SetupError
from drillkit.options import Options
from drillkit.scenario.mistakes import unknown
from drillkit.scenario.values import parse_duration
from drillkit.store.folder import DEFAULT_HISTORY, new_folder_for

PathLike = str | os.PathLike[str]

_Positive = Annotated[int, Field(ge=1)]
_Repeats = Annotated[int, Field(ge=1, le=1000)]
_PATHS = ("out", "history", "keep_workspace")


def _seconds(value: object) -> object:
    return parse_duration(value) if isinstance(value, str) else value


@with_config(ConfigDict(strict=True, arbitrary_types_allowed=True))
class _Choices(TypedDict, total=False):
    out: PathLike | None
    runtime: Literal["auto", "docker", "process"]
    seed: int | None
    offline: bool


class AuditChoices(_Choices, total=False):
    jobs: _Positive | None
    cold: bool
    time_travel: bool | None
    input: str | None
    continues: bool


class GateChoices(_Choices, total=False):
    jobs: _Positive | None
    cold: bool
    all: bool
    kills: _Positive | None
    depth: Literal[1, 2] | None
    budget: Annotated[Annotated[float, Field(gt=0)] | str | None, BeforeValidator(_seconds)]
    audit: bool
    repeat: _Repeats | None
    scheduler: str | None
    history: PathLike | None
    continues: bool


class RunChoices(GateChoices, total=False):
    fail_fast: bool
    time_travel: bool | None
    input: str | None


class ReplayChoices(_Choices, total=False):
    input: str | None
    steer: list[str] | tuple[str, ...]
    swap: bool
    swap_at: str | None
    repeat: _Repeats | None
    draw: Annotated[int, Field(ge=0)] | None
    keep_workspace: PathLike | None
    show_output: bool


def options_from(choices: Mapping[str, object], kind: type, name: str) -> Options:
    """`kind` is one of the classes above. A choice that is None keeps its default."""
    given = {key: value for key, value in _checked(choices, kind).items() if value is not None}
    given |= {key: Path(given[key]) for key in _PATHS if key in given}
    given["steer"] = tuple(given.get("steer", ()))
    if given.pop("all", False):
        if "kills" in given:
            raise SetupError("give either all or kills")
        given |= {"kills": sys.maxsize, "merges": False}
    if "out" not in given:
        if given.get("continues"):
            raise SetupError("a drill is continued in its folder, so give that as out")
        given["out"] = new_folder_for(name)
        if "history" in kind.__annotations__:  # With `out`, nothing else is written unasked.
            given.setdefault("history", DEFAULT_HISTORY)
    return Options(**given)


def _checked(choices: Mapping[str, object], kind: type) -> dict[str, Any]:
    if strange := [key for key in choices if key not in kind.__annotations__]:
        raise SetupError(unknown("option", strange[0], kind.__annotations__))
    try:
        checked: dict[str, Any] = TypeAdapter(kind).validate_python(dict(choices))
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        raise SetupError(f"{first['loc'][0]}={first['input']!r}: {problem}") from None
    return checked
