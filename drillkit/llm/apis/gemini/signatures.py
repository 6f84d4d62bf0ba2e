"""Thought signatures. They ride on a turn's first call, and from Gemini 3 on they must return."""

import base64
import re
from collections.abc import Iterator

from drillkit.llm.conversation import Json, Refused, Restore, Thought
from drillkit.llm.formats.reading import get, without

KEY = "thoughtSignature"
WAIVER = "skip_thought_signature_validator"
"""Stands in for the signature of a call that Gemini did not make."""

_WAIVERS = {
    spelling
    for word in (WAIVER, "context_engineering_is_the_way_to_go")
    for spelling in (word, base64.b64encode(word.encode()).decode().rstrip("="))
}


def are_given(model: str) -> bool:
    return not 0 < _version(model) < 2.5


def are_required(model: str) -> bool:
    return _version(model) >= 3


def of(part: Json) -> str:
    signature = get(part, KEY, "")
    return "" if signature.rstrip("=") in _WAIVERS else signature


def with_thoughts(body: Json, restore: Restore) -> Json:
    def restored(parts: list[Json]) -> Iterator[Json]:
        for part in parts:
            own = restore(Thought(signature=of(part))) if of(part) else None
            if own and own.signature:
                yield part | {KEY: own.signature}
            elif "functionCall" in part:
                yield part | {KEY: WAIVER} if of(part) else part
            elif not part.get("thought") and part.get("text") != "":
                yield without(part, [KEY])

    contents = (each | {"parts": list(restored(each["parts"]))} for each in body["contents"])
    return body | {"contents": [each for each in contents if each["parts"]]}


def foreign_thought(thought: Thought) -> Refused:
    if thought.signature:
        return Refused("Corrupted thought signature.")
    return Refused("Function call is missing a thought_signature in functionCall parts.")


def _version(model: str) -> float:
    found = re.search(r"gemini-(\d+(?:\.\d+)?)", model)
    return float(found[1]) if found else 0
