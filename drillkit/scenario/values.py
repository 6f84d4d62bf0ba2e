"""Value types of the schema, as people type them."""

import re
import shlex
from pathlib import PurePosixPath
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, WithJsonSchema

T = TypeVar("T")

_SECONDS_PER = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
_AMOUNT = r"(\d+(?:\.\d+)?) *(ms|s|min|m|h) *"
_SHELL_OPERATORS = {"&&", "||", "|", ";", "&", ">", ">>", "<", "2>", "2>&1"}


def parse_duration(value: object) -> float:
    """Seconds in `30`, `30s`, `2m` or `1h30m`."""
    text = str(value).strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        text += "s"
    if re.fullmatch(f"(?:{_AMOUNT})+", text):
        seconds = sum(float(n) * _SECONDS_PER[unit] for n, unit in re.findall(_AMOUNT, text))
        if seconds > 0:
            return seconds
    raise ValueError(f"{value!r} is not a duration above zero; write it as 30s, 2m or 1h")


def _split_command(value: object) -> object:
    if isinstance(value, str):
        try:
            words = shlex.split(value)
        except ValueError as error:
            raise ValueError(f"cannot split the command into words: {error}") from None
        if _SHELL_OPERATORS & set(shlex.split(value, posix=False)):
            raise ValueError(
                f"a command runs without a shell; write it as: sh -c {shlex.quote(value.strip())}"
            )
        value = words
    if not value:
        raise ValueError("the command is empty")
    return value


def _inside_workspace(value: str) -> str:
    path = PurePosixPath(value)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"{value!r} must be a relative path below the scenario's folder")
    return str(path)


def _not_blank(value: object) -> object:
    return "" if value is None else value


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | dict | int) else value


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} {rule}")
        return value

    return AfterValidator(check)


def _compiles(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"{value!r} is not a regular expression: {error}") from None
    return value


def _is_base_url(value: str) -> str:
    """Never quotes the value, which may hold a key."""
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", value):
        raise ValueError(
            "expected a URL such as http://127.0.0.1:8081/v1, with no login and no query; "
            "name a key's variable under key_env"
        )
    return value.rstrip("/")


def _host(value: str) -> str:
    """People paste a URL where a host is asked for."""
    host = re.sub(r"^\w+://|/.*", "", value.strip().lower())
    if not re.fullmatch(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*(:\d{1,5})?", host):
        raise ValueError("expected a host, such as api.shop.test, *.shop.test or shop.test:8443")
    return host


class Margin(NamedTuple):
    amount: float
    is_relative: bool

    def around(self, value: float) -> float:
        return abs(value) * self.amount / 100 if self.is_relative else self.amount

    def __str__(self) -> str:
        return f"{self.amount:g}" + "%" * self.is_relative


def _margin(value: object) -> Margin:
    if isinstance(value, Margin):
        return value
    if found := re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?) ?(%?)", str(value).strip()):
        return Margin(float(found[1]), bool(found[2]))
    raise ValueError(f"{value!r} is not a tolerance; write it as 0.01 or 5%")


class _OneOrMany:
    """Tells editors that a list may be written as its only item."""

    def __get_pydantic_json_schema__(self, core: Any, handler: Any) -> Any:
        many = handler(core)
        return {"anyOf": [many, many["items"]]}


_SCALAR = {"type": ["string", "number", "boolean"]}

Many = Annotated[tuple[T, ...], BeforeValidator(_one_or_many), _OneOrMany()]
Text = Annotated[str, WithJsonSchema(_SCALAR)]
"""A number or a boolean is taken as it was typed."""

Duration = Annotated[float, BeforeValidator(parse_duration, str | float)]
Word = Annotated[Text, _matching(r"[^\0]*", "must not hold a NUL character")]
Command = Annotated[tuple[Word, ...], BeforeValidator(_split_command, str | list[Text])]
EnvName = Annotated[str, _matching(r"[^=\s\0]+", "is not the name of a variable")]
EnvValue = Annotated[Word, BeforeValidator(_not_blank, Text | None)]
Function = Annotated[
    str, _matching(r".+\.py:\w+", "must be a file and a name, as in checks.py:paid")
]
Host = Annotated[str, AfterValidator(_host)]
HttpUrl = Annotated[str, AfterValidator(_is_base_url)]
Method = Annotated[str, StringConstraints(to_upper=True), _matching("[A-Z]+", "is not a method")]
Port = Annotated[int, Field(gt=0, lt=65536)]
Regex = Annotated[str, AfterValidator(_compiles)]
RelativePath = Annotated[str, AfterValidator(_inside_workspace)]
ServiceName = Annotated[str, _matching(r"[\w-]+", "may hold only letters, digits, - and _")]
Tolerance = Annotated[Margin, BeforeValidator(_margin, str | float)]
AbsolutePath = Annotated[str, _matching(r"(/(?!\.\.?(/|$))[^/\0]+)+/?", "must be an absolute path")]
UrlPath = Annotated[str, _matching(r"/[^?\s]*", "must start with / and have no query")]
