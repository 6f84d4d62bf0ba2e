"""Carries an answer over from one asking of a question to the next, with that one's ids."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection

from pydantic import JsonValue

from drillkit.common.clocks import Clock
from drillkit.llm.conversation import Answer, Call, Thought
from drillkit.llm.recording.volatile import Kind, Scanner, any_of

REDACTED = "[redacted]"
PLACEHOLDER = re.compile(r"<<[a-z]+:\d+>>")

_AS_NUMBER = " as a number"
_NUMBER = re.compile(r"(?:0|[1-9]\d*)(?:\.\d+)?")
# The T and Z of a timestamp, and the letter of an escape, do not join it to a longer word.
_BY_ITSELF = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:{})(?=T\d|Z\b|[^A-Za-z0-9]|$)"


class Placeholders:
    """What stands for each id, time and secret of one request."""

    def __init__(
        self, clock: Clock, secrets: Collection[str] = (), call_ids: Collection[str] = ()
    ) -> None:
        self._scanner = Scanner(clock, secrets, call_ids)
        self._names: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._counts: Counter[Kind] = Counter()

    def name(self, kind: Kind, value: str) -> str:
        if kind == "text":
            return value
        # Two readings of a clock are equal only by chance, so each has a number of its own.
        if kind != "time" and value in self._names:
            return self._names[value]
        self._counts[kind] += 1
        name = f"<<{kind}:{self._counts[kind]}>>"
        self._values[name] = value
        self._names.setdefault(value, name)
        return name

    def normalise(self, text: str) -> str:
        return "".join(self.name(*part) for part in self._scanner.split(text))

    def normalise_json(self, value: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            # An id among the keys must not decide their order.
            keys = sorted(value, key=self._without_ids)
            return {self.normalise(key): self.normalise_json(value[key]) for key in keys}
        if isinstance(value, list):
            return [self.normalise_json(item) for item in value]
        return _change_leaves(value, self.normalise)

    def hide(self, answer: Answer) -> Answer:
        """Only what the request holds is replaced: the rest is the model's own."""
        long_enough = [value for value in self._names if len(value) >= len("HH:MM")]
        known = any_of(long_enough, _BY_ITSELF)

        def hide_text(text: str) -> str:
            text = known.sub(lambda found: self._names[found[0]], text)
            return self._scanner.secrets.sub(lambda x: self._names.get(x[0], REDACTED), text)

        return _change_answer(answer, hide_text, lambda value: _change_leaves(value, hide_text))

    def restore(self, answer: Answer) -> Answer:
        return _change_answer(answer, self._restore_text, self._restore_json)

    def _restore_text(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda found: self._values.get(found[0], found[0]), text)

    def _restore_json(self, value: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            return {self._restore_text(key): self._restore_json(x) for key, x in value.items()}
        if isinstance(value, list):
            return [self._restore_json(item) for item in value]
        if not isinstance(value, str):
            return value
        if not value.endswith(">>" + _AS_NUMBER):
            return self._restore_text(value)
        text = self._restore_text(value.removesuffix(_AS_NUMBER))
        return json.loads(text) if _NUMBER.fullmatch(text.removeprefix("-")) else text

    def _without_ids(self, text: str) -> str:
        return "".join(part for kind, part in self._scanner.split(text) if kind == "text")


def _change_leaves(value: JsonValue, change: Callable[[str], str]) -> JsonValue:
    if isinstance(value, dict):
        return {change(key): _change_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_change_leaves(item, change) for item in value]
    if isinstance(value, str):
        return change(value)
    if value is None or isinstance(value, bool):
        return value
    changed = change(str(value))
    return value if changed == str(value) else changed + _AS_NUMBER


def _change_answer(
    answer: Answer, text: Callable[[str], str], value: Callable[[JsonValue], JsonValue]
) -> Answer:
    calls = (Call(name=call.name, arguments=value(call.arguments)) for call in answer.calls)
    thoughts = (Thought(text=text(x.text), signature=x.signature) for x in answer.thoughts)
    return answer.model_copy(
        update={"text": text(answer.text), "calls": tuple(calls), "thoughts": tuple(thoughts)}
    )
