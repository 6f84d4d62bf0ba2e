"""What shows a value to be a secret: its name, or its format."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from pydantic import JsonValue

from drillkit.common.census import LONG, Census, census_of
from drillkit.common.remembering import once_for_each_text, once_for_each_value
from drillkit.probe.secret_names import SECRET_NAME, SURELY_SECRET_NAME
from drillkit.redact.encodings import readings
from drillkit.redact.marks import MARK
from drillkit.services.content import parse_json

_FORMATS = re.compile(
    r"""\b[sr]k[-_](?:live|test|proj|ant)[-_][\w-]{8,} | \bsk-[A-Za-z0-9]{20,}
    | \bgh[pousr]_\w{20,} | \bxox[abp]-[\w-]{10,} | \bAKIA[0-9A-Z]{16}\b | \bwhsec_\w{16,}
    | \bgithub_pat_\w{20,} | \bAIza[\w-]{35} | (?<=/bot)\d{5,}:[\w-]{30,}
    | (?<![\w-])eyJ[\w-]{8,}={0,2}\.e[\w-]{2,}={0,2}\.[\w-]{8,}
    | (?<=Bearer\ )[\w.~+/=-]{8,}
    | (?<=://)[^\s/:@]{0,100}:[^\s/@]{1,200}(?=@)
    | (?<=Basic\ )(?=\S{0,200}[0-9=+])[A-Za-z0-9+/=]{8,}
    | -----BEGIN[ A-Z]*PRIVATE\ KEY-----[^-]*-----END[ A-Z]*PRIVATE\ KEY-----""",
    re.VERBOSE,
)
_OF_A_FORMAT = re.compile(
    r"://|k[-_]|gh[pousr]_|xox|AKIA|AIza|whsec_|_pat_|/bot|eyJ|Bearer |Basic |--"
)
# Looking for what follows a name is many times as quick as looking for the names.
_AFTER_A_NAME = re.compile(
    r"""(?<=[\w\]])(?:["']?\ ?[=:]\ ?) | --[\w-]{1,64}+(?:\ |['"],\ )""", re.VERBOSE
)
_NAME_BACKWARDS = re.compile(r"[\w\[\]-]*[?&]?")
_NESTED = re.compile(r'": ?[{\[]')
_LONGEST_NAME = 48
_QUOTED = re.compile(r""""((?:[^"\\\n]|\\.){3,4000}+)"|'((?:[^'\\\n]|\\.){3,4000}+)\'""")
_BARE = re.compile(r"""['"]?((?:(?![;,]\w+=|\\[nrt"']|</|[,;)}]+(?:\s|$))[^\s&'"])++)""")
_CODE = re.compile(r"""[a-z_][\w.]*[\[(]['"]""")
_NUMBER = re.compile(r"\d{3,}\b")
# `token: expired` is a sentence, but `x-auth-token: …` is a header.
_LABEL = re.compile(r"[-_]|password|authorization", re.IGNORECASE)
_SCHEME = re.compile(r"(?:Bearer|Basic|Token|Bot|Api-?Key|Key|DPoP|SSWS) +", re.IGNORECASE)
_COOKIE = re.compile(r"(?:^|; ?)[\w.-]+=([^;]+)")
_SIGNED = re.compile(r"eyJ[\w=-]+\.(?:e[\w=-]*\.)?(?P<signature>[\w=+/-]{8,})")
_FILE = re.compile(
    r"[\w./ -]+\.(?:csv|json|jsonl|txt|pdf|xml|png|jpe?g|parquet|zip|gz|html|md|mp4)"
)
# What a field holds for want of a secret. To hide it would make a failure look like another token.
_NO_SECRET = re.compile(
    r"fail(ed|ure)?|error|none|null|nil|undefined|unknown|missing|unset|n/a|expired|invalid|revoked"
    r"|denied|pending|unavailable|timeout|empty|todo|true|false|\W+|<\w+>|\$?\{.*\}",
    re.IGNORECASE,
)
_END_OF_A_KEY = "PRIVATE KEY-----"
_SHORTEST_BARE, _NO_SETTING = 4, 12


class Found(NamedTuple):
    start: int
    end: int
    secret: str
    """With any escapes undone."""


def secrets_in(*values: JsonValue) -> Iterator[str]:
    """What is seen to be a secret here. Replacing it everywhere also keeps the links of an id."""
    named: list[str] = []
    texts: dict[str, None] = {}
    for value in values:
        _gather(value, "", named, texts)
    for secret in (*named, *(each for text in texts for each in _secrets_in_text(text))):
        yield from (secret, *lines_of(secret))


def lines_of(secret: str) -> list[str]:
    """Output and files are kept line by line, and a private key has many."""
    lines = [line.strip() for line in secret.splitlines()]
    return [line for line in lines if len(line) >= _NO_SETTING] if lines[1:] else []


def _gather(value: JsonValue, name: str, named: list[str], others: dict[str, None]) -> None:
    """The secrets that are `named` as such, and each other text once."""
    if not isinstance(value, (dict, list)):
        if found := under_its_name(value, name):
            # A short cookie or `plan_key` is as likely a setting, which may also stand elsewhere.
            is_vague = _is_vague_key(name) or name.lower().endswith("cookie")
            named += (x.secret for x in found if not is_vague or len(x.secret) >= _NO_SETTING)
        elif isinstance(value, str):
            others[value] = None
    elif len(value) >= LONG and not _is_secret(name) and _shows_no_secret(value):
        return
    elif isinstance(value, dict):
        others |= dict.fromkeys(value)
        for key, item in value.items():
            _gather(item, name_within(name, key), named, others)
    else:
        if any(isinstance(item, str) and item.endswith(_END_OF_A_KEY) for item in value):
            others["\n".join(map(str, value))] = None
        for item, its_name in zip(value, names_of_items(value, name), strict=True):
            _gather(item, its_name, named, others)


@once_for_each_value
def _shows_no_secret(value: JsonValue) -> bool:
    census = census_of(value)
    return not (
        may_name_a_secret(census, "")
        or any(x.endswith(_END_OF_A_KEY) or _secrets_in_text(x) for x in census.texts)
    )


def may_name_a_secret(census: Census, name: str) -> bool:
    """By its own `name`, by one of its keys, or by an option among its words."""
    options = (each for each in census.texts if each.startswith("--"))
    return any(map(_is_secret, (name, *census.keys, *options)))


def name_within(outer: str, name: str) -> str:
    return outer if _is_surely_secret(outer) else name


def names_of_items(items: list[JsonValue], name: str) -> Iterator[str]:
    """In a command's words, an option names what follows it."""
    before: JsonValue = None
    for item in items:
        is_named = isinstance(before, str) and before.startswith("--") and _is_secret(before)
        yield str(before) if is_named and not str(item).startswith("-") else name
        before = item


def under_its_name(value: JsonValue, name: str) -> list[Found]:
    """The parts of a value's text that its name makes secret."""
    is_named = _is_secret if isinstance(value, str) else _is_surely_secret
    if not value or value is True or not is_named(name):
        return []
    return _parts(str(value), name)


def in_text(text: str, is_prose: bool = False) -> Iterator[Found]:
    """In prose, a name counts only before a value in quotes."""
    if _OF_A_FORMAT.search(text):
        yield from (
            Found(*x.span(), x[0]) for x in _FORMATS.finditer(text) if not MARK.search(x[0])
        )
    done = 0
    for joint in _AFTER_A_NAME.finditer(text):
        if joint.start() >= done and (name := _secret_name_at(joint)):
            for found in _after(joint, name, is_prose):
                done = found.end
                yield found


def has_a_format(secret: str) -> bool:
    return bool(_FORMATS.fullmatch(secret))


def signature_of(token: str) -> str | None:
    """Without it a signed token is of no use, and its claims can be compared."""
    return found["signature"] if (found := _SIGNED.fullmatch(token)) else None


@once_for_each_text
def _secrets_in_text(text: str) -> tuple[str, ...]:
    secrets: list[str] = []
    for reading in readings(text):
        secrets.extend(each.secret for each in in_text(reading))
        if reading.startswith(("{", "[", '"')) and _NESTED.search(reading):
            with contextlib.suppress(ValueError):
                secrets.extend(secrets_in(parse_json(reading)))
    return tuple(secrets)


def _secret_name_at(joint: re.Match[str]) -> str | None:
    if joint[0].startswith("--"):
        name = joint[0].rstrip("'\", ")
    else:
        name = _last_name(joint.string[max(0, joint.start() - _LONGEST_NAME) : joint.start()])
    return name if _is_secret(name) else None


def _last_name(text: str) -> str:
    found = _NAME_BACKWARDS.match(text[::-1])
    return found[0][::-1] if found else ""


def _after(joint: re.Match[str], name: str, is_prose: bool) -> list[Found]:
    text, at, sign = joint.string, joint.end(), joint[0]
    if quoted := _QUOTED.match(text, at):
        start, end = quoted.span(quoted.lastindex or 0)
        return _moved(_parts(text[start:end], name), start, _unslashed)
    if is_prose or MARK.match(text, at) or _CODE.match(text, at):
        return []
    if sign[0] in "'\"" and text[at : at + 1] not in "'\"":  # a value of JSON that is no text
        number = _NUMBER.match(text, at) if _is_surely_secret(name) else None
        return [Found(*number.span(), number[0])] if number else []
    if scheme := _SCHEME.match(text, at):
        at = scheme.end()
    if not (bare := _BARE.match(text, at)) or len(value := bare[1]) < _SHORTEST_BARE:
        return []
    if sign.startswith("--"):
        is_value = not value.startswith("-") and (_is_surely_secret(name) or not value.isdigit())
    elif sign.lstrip().startswith(":"):
        is_value = sign == ": " and bool(_LABEL.search(name)) and not value.startswith("http")
    else:
        is_value = sign.lstrip("'\"") == "=" or ":" in sign
    return _moved(_parts(value, name), bare.start(1), unquote) if is_value else []


def _moved(parts: list[Found], by: int, unescape: Callable[[str], str]) -> list[Found]:
    return [Found(x.start + by, x.end + by, unescape(x.secret)) for x in parts]


def _unslashed(quoted: str) -> str:
    with contextlib.suppress(ValueError):
        return str(parse_json(f'"{quoted}"'))
    return quoted


def _parts(value: str, name: str) -> list[Found]:
    is_a_file = _is_vague_key(name) and _FILE.fullmatch(value)
    if is_a_file or _NO_SECRET.fullmatch(value) or MARK.search(value):
        return []
    if name.lower().endswith("cookie") and _COOKIE.match(value):
        return [Found(*each.span(1), each[1]) for each in _COOKIE.finditer(value)]
    start = scheme.end() if (scheme := _SCHEME.match(value)) else 0
    return [Found(start, len(value), value[start:])] if value[start:] else []


def _is_vague_key(name: str) -> bool:
    return name.lower().endswith("key") and not _is_surely_secret(name)


@functools.lru_cache(maxsize=1 << 12)
def _is_secret(name: str) -> bool:
    return bool(SECRET_NAME.search(name[-_LONGEST_NAME:]))


@functools.lru_cache(maxsize=1 << 12)
def _is_surely_secret(name: str) -> bool:
    return bool(SURELY_SECRET_NAME.search(name[-_LONGEST_NAME:]))
