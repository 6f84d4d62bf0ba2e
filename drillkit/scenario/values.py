"""Value types of the schema, as people type them."""

import math
import re
import warnings
from pathlib import PurePosixPath
from typing import Annotated, Any, NamedTuple, NoReturn, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, WithJsonSchema

from drillkit.scenario.reading.backslashes import with_slashes
from drillkit.scenario.reading.commands import split_command
from drillkit.scenario.templates import fill

T = TypeVar("T")

NUMBER = r"(?:\d+(?:\.\d+)?|\.\d+)"

_DAY = 86_400
_LONGEST_SECONDS = 365 * _DAY
_UNITS = {
    0.001: "ms millisecond milliseconds",
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    _DAY: "d day days",
}
_SECONDS_PER = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}
_AMOUNT = rf"({NUMBER})\s*({'|'.join(_SECONDS_PER)})(?![a-z])\s*"


def parse_duration(value: object) -> float:
    """Seconds in `30`, `30s`, `2 minutes` or `1h30m`."""
    text = str(value).strip().lower()
    if re.fullmatch(NUMBER, text):
        text += "s"
    if re.fullmatch(f"(?:{_AMOUNT})+", text):
        seconds = sum(float(n) * _SECONDS_PER[unit] for n, unit in re.findall(_AMOUNT, text))
        if seconds > _LONGEST_SECONDS:
            raise ValueError(f"{value!r} is over a year, the longest duration")
        if seconds > 0:
            return seconds
    raise ValueError(f"{value!r} is not a duration above zero; write it as 30s, 2m or 1h")


def _words(value: object) -> object:
    words = split_command(value) if isinstance(value, str) else value
    if not words or (isinstance(words, list) and words[0] == ""):
        raise ValueError("the command is empty")
    return words


def _without_references(value: Any) -> Any:
    def refuse(name: str) -> NoReturn:
        raise ValueError(
            f"${{{name}}} is not replaced here; for the text itself, write $${{{name}}}"
        )

    return (
        tuple(map(_without_references, value)) if isinstance(value, tuple) else fill(value, refuse)
    )


def _inside_workspace(value: str) -> str:
    path = PurePosixPath(value)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"{value!r} must be a relative path below the scenario's folder")
    return str(path)


def _place(value: str) -> str:
    """A service's name holds no backslash, so one that follows it begins a file's path."""
    subject, colon, field = value.partition(":")
    return (with_slashes(subject) if re.match(r"[\w-]+\\", subject) else subject) + colon + field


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
        with warnings.catch_warnings(action="ignore"):
            re.compile(value)
    except (re.error, OverflowError, RecursionError) as error:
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
    if not 0 < int(host.partition(":")[2] or 80) < 65536:
        raise ValueError("a port is a number from 1 to 65535")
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
    found = re.fullmatch(rf"({NUMBER}(?:e[-+]?\d+)?) ?(%?)", str(value).strip().lower())
    if found and math.isfinite(float(found[1])):
        return Margin(float(found[1]), bool(found[2]))
    raise ValueError(f"{value!r} is not a tolerance; write it as 0.01 or 5%")


class _OneOrMany:
    """Tells editors that a list may be written as its only item."""

    def __get_pydantic_json_schema__(self, core: Any, handler: Any) -> Any:
        many = handler(core)
        return {"anyOf": [many, many["items"]]}


_SCALAR = {"type": ["string", "number", "boolean"]}

Many = Annotated[tuple[T, ...], BeforeValidator(_one_or_many), _OneOrMany()]
Fixed = Annotated[T, AfterValidator(_without_references)]
"""Where `${name}` is not replaced, it must not pass for text."""
Text = Annotated[str, WithJsonSchema(_SCALAR)]
"""A number or a boolean is taken as it was typed."""

Slashed = Annotated[str, AfterValidator(with_slashes)]
"""A path or a glob, in which a backslash is read as a slash."""
Place = Annotated[str, AfterValidator(_place)]

Duration = Annotated[float, BeforeValidator(parse_duration, str | float)]
Command = Annotated[tuple[Text, ...], BeforeValidator(_words, str | list[Text])]
EnvName = Annotated[Fixed[str], _matching(r"[^=:\s\0]+", "is not the name of a variable")]
EnvValue = Annotated[Text, BeforeValidator(_not_blank, Text | None)]
Function = Annotated[
    Fixed[Slashed], _matching(r".+\.py:\w+", "must be a file and a name, as in checks.py:paid")
]
Host = Annotated[str, AfterValidator(_host)]
HttpUrl = Annotated[Fixed[str], AfterValidator(_is_base_url)]
Method = Annotated[str, StringConstraints(to_upper=True), _matching("[A-Z]+", "is not a method")]
Port = Annotated[int, Field(gt=0, lt=65536)]
Regex = Annotated[str, AfterValidator(_compiles)]
RelativePath = Annotated[Fixed[Slashed], AfterValidator(_inside_workspace)]
ServiceName = Annotated[str, _matching(r"[\w-]+", "may hold only letters, digits, - and _")]
Tolerance = Annotated[Margin, BeforeValidator(_margin, str | float)]
AbsolutePath = Annotated[
    Slashed, _matching(r"(/(?!\.\.?(/|$))[^/\0]+)+/?", "must be an absolute path")
]
UrlPath = Annotated[str, _matching(r"/[^?\s]*", "must start with / and have no query")]
