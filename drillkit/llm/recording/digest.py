"""Names a question by its content, whatever ids and times it holds."""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from pydantic import JsonValue

from drillkit.common.clocks import STAMP, Clock
from drillkit.common.tokens import SHORTEST_ID
from drillkit.llm.conversation import Message, Question
from drillkit.llm.recording.placeholders import PLACEHOLDER, Placeholders

_MAY_BE_ID = re.compile(rf"{PLACEHOLDER.pattern}|\d{{{SHORTEST_ID},}}")
_SHOWN_LENGTH = 12


@dataclass(frozen=True)
class Normalised:
    digest: str
    gist: str
    """A coarser digest, blind to every time of day and every long number."""
    last_text: str
    placeholders: Placeholders


def normalise(question: Question, clock: Clock, secrets: Collection[str] = ()) -> Normalised:
    call_ids = [call.id for message in question.messages for call in message.calls]
    placeholders = Placeholders(clock, secrets, call_ids)
    text, value = placeholders.normalise, placeholders.normalise_json

    def link(call_id: str) -> str:
        return call_id and placeholders.name("id", call_id)

    def parts(message: Message) -> list[JsonValue]:
        return [
            message.role,
            link(message.answers),
            [text(thought.text) for thought in message.thoughts],
            [[link(call.id), call.name, value(call.arguments)] for call in message.calls],
            value(list(message.attachments)),
            text(message.text),
        ]

    messages = [parts(message) for message in question.messages]
    content = json.dumps(
        [
            messages,
            [[tool.name, text(tool.description), value(tool.schema)] for tool in question.tools],
            [question.tool_choice, question.forced_tool, question.wants_thinking],
            value(question.output_schema),
            value(question.settings),
        ]
    )
    last_text = str(messages[-1][-1])
    return Normalised(short_hash(content), short_hash(gist_of(content)), last_text, placeholders)


def text_digest(text: str, clock: Clock) -> str:
    return shown_hash(Placeholders(clock).normalise(text))


def gist_of(normalised: str) -> str:
    """By chance, a short id may be all digits, and a reading of the clock a round time."""
    return _MAY_BE_ID.sub("<>", STAMP.sub("<>", normalised))


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:20]


def shown_hash(text: str) -> str:
    """For a history, where people read it."""
    return short_hash(text)[:_SHOWN_LENGTH]
