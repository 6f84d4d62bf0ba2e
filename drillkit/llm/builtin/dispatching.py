"""Answers for a team's leader, whose prompt lists who may work next: each in turn, then done."""

from collections.abc import Iterator

from pydantic import JsonValue

from drillkit.llm.builtin.prose_schemas import asked_for_in, options_in
from drillkit.llm.builtin.steering import SAY
from drillkit.llm.builtin.wording import FINISHING, GOING_ON, suggests
from drillkit.llm.conversation import Json, Question

_IS_OVER = FINISHING | {"satisfied"}
_GOES_BADLY = GOING_ON | {"loop", "stuck", "stalled"}


def ranked_answers(question: Question) -> dict[str, list[JsonValue]]:
    """By slot, and best first. There are none unless the last message lists some to select from."""
    texts = [each.text for each in question.messages]
    # Only a closing demand is one for the whole answer.
    closing = options_in(texts[-1].strip().rpartition("\n")[2])
    if question.messages[-1].role == "tool" or not (options := closing or options_in(texts[-1])):
        return {}
    turn = sum(each.role == "assistant" for each in question.messages)

    def by_turns(names: list[str]) -> list[JsonValue]:
        """Those who have had their turn are mentioned more often, or else are known by place."""
        start = max(turn - 1, 0) % len(names)
        rotated = names[start:] + names[:start]
        return [*sorted(rotated, key=lambda name: sum(text.count(name) for text in texts))]

    # A leader that is shown no conversation would never see its team get anywhere.
    is_over = not 0 < turn <= len(options)
    ranked = {SAY: by_turns(closing)} if closing else {}
    for slot, schema in _fields(asked_for_in(question) or {}, SAY):
        if schema.get("enum") == options:
            ranked[slot] = by_turns(options)
        elif schema.get("type") == "boolean":
            best = is_over if suggests(slot, _IS_OVER) else not suggests(slot, _GOES_BADLY)
            ranked[slot] = [best, not best]
    return ranked


def _fields(schema: Json, slot: str) -> Iterator[tuple[str, Json]]:
    for name, inner in schema.get("properties", {}).items():
        if isinstance(inner, dict):
            yield f"{slot}.{name}", inner
            yield from _fields(inner, f"{slot}.{name}")
