"""Takes secrets, and what differs from one bench to the next, out of all that gets stored."""

import hashlib
import hmac
import os
import re
from collections.abc import Iterable, Iterator, Mapping

from pydantic import JsonValue

from drillkit.records.history import Attempt, Life
from drillkit.scenario.schema import Target

_SECRET_NAME = re.compile(
    r"(password|passwd|passphrase|secret|token|credentials?|authorization|cookie|cvc|cvv"
    r"|(api|access|private|secret|signing)[-_]?key|card[-_]?number)\]?$",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(
    r"""\b[sr]k[-_](?:live|test|proj|ant)[-_][\w-]{8,} | \bsk-[A-Za-z0-9]{20,}
    | \bgh[pousr]_\w{20,} | \bxox[abp]-[\w-]{10,} | \bAKIA[0-9A-Z]{16}\b
    | (?<=Bearer\ )[\w.~+/=-]{8,}
    | (?<=://)[^\s/:@]{1,100}:[^\s/@]{1,200}(?=@)
    | (?i:(?<=password=)|(?<=secret=)|(?<=token=)|(?<=api[-_]key=))[^\s&'"\[]{4,}
    | -----BEGIN[ A-Z]*PRIVATE\ KEY-----[^-]*-----END[ A-Z]*PRIVATE\ KEY-----""",
    re.VERBOSE,
)
_SHORTEST_SECRET = 6  # Anything shorter would be found all over ordinary text.


def secrets_of(target: Target) -> list[str]:
    passed = [os.environ.get(name, "") for name in target.pass_env]
    named = [
        value
        for name, value in target.env.items()
        if _SECRET_NAME.search(name) or name.upper().endswith("_KEY")
    ]
    return [value for value in (*passed, *named) if not os.path.exists(value)]


class Scrubber:
    """A secret becomes a keyed digest: a changed one still shows, and the key is never stored."""

    def __init__(self, key: bytes, secrets: Iterable[str], aliases: Mapping[str, str]) -> None:
        self._key = key
        secrets = {each for each in secrets if len(each) >= _SHORTEST_SECRET}
        self._known = {each: self._digest(each) for each in secrets} | dict(aliases)
        longest_first = sorted(self._known, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def text(self, text: str) -> str:
        text = self._pattern.sub(lambda found: self._known[found[0]], text)
        text = _SECRET_TEXT.sub(lambda found: self._digest(found[0]), text)
        return text.encode(errors="backslashreplace").decode()  # JSON can carry lone surrogates.

    def value(self, value: JsonValue, name: str = "") -> JsonValue:
        if isinstance(value, dict):
            return {self.text(key): self.value(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if not isinstance(value, str):
            return value
        return self._digest(value) if value and _SECRET_NAME.search(name) else self.text(value)

    def life(self, life: Life) -> Life:
        return life.model_copy(
            update={
                "result": self.value(life.result),
                "states": self.value(life.states),
                "stdout": self.text(life.stdout),
                "stderr": self.text(life.stderr),
                "refused": tuple(map(self.text, life.refused)),
                "probe_problems": tuple(map(self.text, life.probe_problems)),
                "checkpointed": tuple(map(self.text, life.checkpointed)),
                "runs": tuple(
                    run.model_copy(update={"thread": self.value(run.thread)}) for run in life.runs
                ),
            }
        )

    def attempt(self, attempt: Attempt) -> Attempt:
        fields = ("path", "content", "key", "created")
        return attempt.model_copy(update={x: self.value(getattr(attempt, x)) for x in fields})

    def _digest(self, secret: str) -> str:
        digest = hmac.new(self._key, secret.encode(errors="replace"), hashlib.sha256).hexdigest()
        return f"[redacted a1{digest[:12]}]"  # With a letter and a digit, it reads as an id.


def secrets_in(value: JsonValue, name: str = "") -> Iterator[str]:
    """The values of fields that are named like secrets, so that they go wherever else they are."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secrets_in(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item)
    elif isinstance(value, str) and _SECRET_NAME.search(name):
        yield value
