"""Takes secrets, and what differs from one bench to the next, out of all that gets stored."""

import hashlib
import hmac
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import JsonValue

from drillkit.probe.secret_names import NAMES, SECRET_NAME, SURELY_SECRET_NAME
from drillkit.records.calls import ModelCall, ToolCall
from drillkit.records.history import Attempt, History, Life
from drillkit.records.study import Study
from drillkit.scenario.env_files import read_env_file
from drillkit.scenario.langgraph_json import read_langgraph_json
from drillkit.scenario.schema import Project
from drillkit.world.models.volatile import SHORTEST_SECRET

_NAMED_IN_TEXT = re.compile(
    NAMES + r"""(?:=['"]?|['"]\s?:\s?['"])(?!\[redacted|Bearer |Basic )([^\s&'"]{4,})""",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(
    r"""\b[sr]k[-_](?:live|test|proj|ant)[-_][\w-]{8,} | \bsk-[A-Za-z0-9]{20,}
    | \bgh[pousr]_\w{20,} | \bxox[abp]-[\w-]{10,} | \bAKIA[0-9A-Z]{16}\b
    | (?<=Bearer\ )[\w.~+/=-]{8,}
    | (?<=://)[^\s/:@]{1,100}:[^\s/@]{1,200}(?=@)
    | (?<=Basic\ )(?=\S*[0-9=+])[A-Za-z0-9+/=]{8,}
    | -----BEGIN[ A-Z]*PRIVATE\ KEY-----[^-]*-----END[ A-Z]*PRIVATE\ KEY-----""",
    re.VERBOSE,
)
# Either pattern needs one of these, and looking for them is ten times as quick.
_HINT = re.compile(r"""=|['"]\s?:|://|k[-_]|gh[pousr]_|xox|AKIA|Bearer |Basic |-----BEGIN""")
_SECRET_VARIABLE = re.compile(r"_(KEY|KEYS|PASS|PWD|PAT|SALT)$|(^|_)(DSN|WEBHOOK|SECRET)(_|$)")
_HAS_A_LOGIN = re.compile(r"://[^\s/]+@")
_QUOTING_THE_TARGET = {"shown", "path", "doc", "detail"}


def secrets_of(project: Project) -> list[str]:
    scenario, folder = project.scenario, project.folder
    passed = [os.environ.get(name, "") for name in scenario.callers_variables]
    sources = [scenario.target_for(new).env for new in (False, True)]
    of_graph = read_langgraph_json(folder).env if scenario.target.graph else {}
    sources += [read_env_file(folder / x) if isinstance(x, str) else x for x in (".env", of_graph)]
    named = [value for env in sources for name, value in env.items() if is_credential(name, value)]
    return [value for value in (*passed, *named) if not os.path.exists(value)]


def without_secrets(message: str, project: Project | None = None) -> str:
    """For an error, which may quote a scenario or an engine."""
    return Scrubber(os.urandom(32), secrets_of(project) if project else (), {}).text(message)


def is_secret_variable(name: str) -> bool:
    return bool(SECRET_NAME.search(name)) or bool(_SECRET_VARIABLE.search(name.upper()))


def is_credential(name: str, value: str) -> bool:
    return is_secret_variable(name) or bool(_HAS_A_LOGIN.search(value))


def scrubbed(
    raw: History, key: bytes, secrets: Iterable[str], aliases: Mapping[str, str]
) -> History:
    # Only from what is compared, or a trial and its baseline would be scrubbed differently.
    compared = [raw.last.result, raw.states, *(effect.content for effect in raw.effects)]
    scrubber = Scrubber(key, [*secrets, *secrets_in(compared)], aliases)
    parts = {
        "lives": tuple(map(scrubber.life, raw.lives)),
        "attempts": tuple(map(scrubber.attempt, raw.attempts)),
        "calls": tuple(map(scrubber.call, raw.calls)),
    }
    return raw.model_copy(update=parts)


class Scrubber:
    """A secret becomes a keyed digest: a changed one still shows, and the key is never stored."""

    def __init__(self, key: bytes, secrets: Iterable[str], aliases: Mapping[str, str]) -> None:
        self._key = key
        secrets = {each for each in secrets if len(each) >= SHORTEST_SECRET}
        self._known = {each: self._digest(each) for each in secrets} | dict(aliases)
        longest_first = sorted(self._known, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def text(self, text: str) -> str:
        text = self._pattern.sub(lambda found: self._known[found[0]], text)
        if _HINT.search(text):
            text = _SECRET_TEXT.sub(lambda found: self._digest(found[0]), text)
            text = _NAMED_IN_TEXT.sub(
                lambda found: found[0].removesuffix(found[1]) + self._digest(found[1]), text
            )
        return text.encode(errors="backslashreplace").decode()  # JSON can carry lone surrogates.

    def value(self, value: JsonValue, name: str = "") -> JsonValue:
        if isinstance(value, dict):
            return {
                self.text(key): self.value(item, _inner(name, key)) for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.value(item, name) for item in value]
        if _is_secret(value, name):
            return self._digest(str(value))
        return self.text(value) if isinstance(value, str) else value

    def life(self, life: Life) -> Life:
        # What only this life's state gives away must not change the values that are compared.
        own = Scrubber(self._key, secrets_in([life.states, life.stdout, life.stderr]), self._known)
        return life.model_copy(
            update={
                "result": self.value(life.result),
                "states": self.value(life.states),
                "stdout": own.text(life.stdout),
                "stderr": own.text(life.stderr),
                "failure": own.text(life.failure),
                "tools": tuple(
                    call.model_copy(update={"arguments": own.value(call.arguments)})
                    for call in life.tools
                ),
                "study": life.study and own.study(life.study),
                "databases": tuple(map(self.text, life.databases)),
                "refused": tuple(map(self.text, life.refused)),
                "probe_problems": tuple(map(self.text, life.probe_problems)),
                "checkpointed": tuple(map(self.text, life.checkpointed)),
                "runs": tuple(
                    run.model_copy(update={"thread": self.value(run.thread)}) for run in life.runs
                ),
            }
        )

    def study(self, study: Study) -> Study:
        facts = study.model_dump(mode="json")
        quoting = list(_records_in(facts))
        # A secret may have been in the state for only a while.
        own = Scrubber(self._key, secrets_in([x.get("shown") for x in quoting]), self._known)
        for record in quoting:
            record.update({x: own.value(record[x]) for x in record.keys() & _QUOTING_THE_TARGET})
        return Study.model_validate(facts)

    def attempt(self, attempt: Attempt) -> Attempt:
        fields = ("path", "content", "metadata", "key", "created")
        return attempt.model_copy(update={x: self.value(getattr(attempt, x)) for x in fields})

    def call(self, call: ModelCall) -> ModelCall:
        texts = {name: self.text(getattr(call, name)) for name in ("prompt", "text", "problem")}
        tool_calls = tuple(
            ToolCall(name=self.text(each.name), arguments=self.value(each.arguments))
            for each in call.tool_calls
        )
        return call.model_copy(update={**texts, "tool_calls": tool_calls})

    def _digest(self, secret: str) -> str:
        digest = hmac.new(self._key, secret.encode(errors="replace"), hashlib.sha256).hexdigest()
        return f"[redacted a1{digest[:12]}]"  # With a letter and a digit, it reads as an id.


def _records_in(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield record
    for items in record.values():
        for item in items if isinstance(items, list) else ():
            yield from _records_in(item) if isinstance(item, dict) else ()


def secrets_in(value: JsonValue, name: str = "") -> Iterator[str]:
    """What is seen to be a secret here. Replacing it everywhere also keeps the links of an id."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secrets_in(item, _inner(name, key))
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, name)
    elif _is_secret(value, name):
        yield str(value)
    elif isinstance(value, str) and _HINT.search(value):
        yield from (*_SECRET_TEXT.findall(value), *_NAMED_IN_TEXT.findall(value))


def _inner(outer: str, name: str) -> str:
    return outer if SURELY_SECRET_NAME.search(outer) else name


def _is_secret(value: JsonValue, name: str) -> bool:
    if not value or value is True:
        return False
    return bool((SECRET_NAME if isinstance(value, str) else SURELY_SECRET_NAME).search(name))
