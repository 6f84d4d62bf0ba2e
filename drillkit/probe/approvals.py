"""Which of the approvals that fit a question answers it, on the path that a run follows.

The driver of a graph and the client of a server both choose here.
"""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from .core import label

_MAY_BE_AN_ID_OR_TIME = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]+")
_ANSWER = ".answer"
_KINDS = {bool: "choice", str: "text", int: "number", float: "number"}


class Approvals:
    def __init__(self, choices: Mapping[str, str]) -> None:
        self._choices = choices
        self.decisions: list[dict[str, Any]] = []
        """Each has the fields of a Decision in records/paths.py."""

    def choose(self, node: str, question: str, step: object, fitting: Sequence[int]) -> int:
        """`fitting` are indexes of approvals. `step` tells rounds of one question apart."""
        gist = f"{step} {_MAY_BE_AN_ID_OR_TIME.sub('', question)}"
        digest = hashlib.sha256(gist.encode(errors="backslashreplace")).hexdigest()[:6]
        self._node, self._slot = label(node), f"approval-{fitting[0] + 1}"
        self._question = f"{self._node}@{digest}"
        numbers = [str(index + 1) for index in fitting]
        taken = wanted if (wanted := self._option("")) in numbers else numbers[0]
        self._note("", "approval", "", [each for each in numbers if each != taken])
        return int(taken) - 1

    def steered(self, answer: Any, others: Sequence[Any] = ()) -> Any:
        """The chosen approval's answer, in which a path may change a flag, a word or a number.

        A word that tells it from the `others`, which answer other questions, stays: the scenario
        has said which question takes which.
        """
        elsewhere = {each for other in others for each in _words(other)}
        fixed = {slot for slot, _ in elsewhere - set(_words(answer))}
        return self._steered(answer, _ANSWER, "", fixed)

    def _steered(self, answer: Any, slot: str, field: str, fixed: set[str]) -> Any:
        if isinstance(answer, dict):
            return {x: self._steered(y, f"{slot}.{x}", x, fixed) for x, y in answer.items()}
        if isinstance(answer, list):
            return [self._steered(each, f"{slot}[]", field, fixed) for each in answer]
        if (kind := _KINDS.get(type(answer))) and slot not in fixed:
            self._note(slot, kind, field, [json.dumps(not answer)] * (kind == "choice"))
        if (option := self._option(slot)) is None:
            return answer
        with contextlib.suppress(ValueError):
            return json.loads(option)
        return option

    def _keys(self, slot: str) -> tuple[str, str]:
        name = quote(self._slot + slot, safe="[]", errors="backslashreplace")
        return f"{self._node}:{name}", f"{self._question}:{name}"

    def _option(self, slot: str) -> str | None:
        key, narrow_key = self._keys(slot)
        return self._choices.get(narrow_key, self._choices.get(key))

    def _note(self, slot: str, kind: str, field: str, options: list[str]) -> None:
        key, narrow_key = self._keys(slot)
        place = {"key": key, "narrow_key": narrow_key, "node": self._node}
        self.decisions.append(place | {"kind": kind, "field": field, "options": options})


def _words(answer: Any, slot: str = _ANSWER) -> Iterator[tuple[str, str]]:
    """Those in named fields, each with its place."""
    if isinstance(answer, dict):
        yield from (x for key, each in answer.items() for x in _words(each, f"{slot}.{key}"))
    elif isinstance(answer, list):
        yield from (x for each in answer for x in _words(each, f"{slot}[]"))
    elif isinstance(answer, str) and slot != _ANSWER:
        yield slot, answer
