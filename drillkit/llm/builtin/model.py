"""The model that serves when a scenario gives no other. It understands nothing, and it finishes."""

import hashlib
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Callable

from pydantic import JsonValue, ValidationError

from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.builtin.wording import HANDING_IN, sentence, suggests
from drillkit.llm.conversation import Answer, Call, Json, Question, Tool, Unanswered
from drillkit.llm.recording.digest import gist_of

USUAL_DIMENSIONS = 1536

_MOST_TOOLS_IN_A_TURN = 5
_MOST_CALLS_IN_A_ROW = 12
_TURNS_OF_A_LONG_CONVERSATION = 3
_PLACES_PER_WORD = 8
_ANY_OBJECT = {"properties": {"answer": {"type": "string"}}}


def answer(name: str, question: Question, chooser: Chooser) -> Answer:
    def make(schema: Json, what: str, use: Callable[[JsonValue], Answer]) -> Answer:
        from drillkit.llm.builtin.instances import Unsatisfied, instance_of  # slow to import

        try:
            return use(instance_of(schema, chooser, _is_late(question)))
        except (Unsatisfied, ValidationError):  # A schema can require a key that is not text.
            raise Unanswered(
                f"the built-in stand-in (model {name}) found no value that fits the schema of "
                f"{what}; give the model a script or an upstream"
            ) from None

    if tool := _next_tool(question):
        return make(
            {"type": "object"} | tool.schema,
            f"the tool {tool.name}",
            lambda value: Answer(calls=(Call(name=tool.name, arguments=value),)),
        )
    if question.output_schema is not None:
        schema = question.output_schema or _ANY_OBJECT
        return make(schema, "the output", lambda value: Answer(text=json.dumps(value)))
    return Answer(text=sentence(chooser))


def embed(name: str, normalised: str, dimensions: int) -> list[float]:
    """Each word adds to a few places of its own, so texts that share words lie close."""
    vector = [0.0] * dimensions
    words = re.findall(r"\w+", gist_of(normalised).casefold())
    for word, count in Counter(words or [""]).items():
        noise = hashlib.shake_128(f"{name}/{word}".encode()).digest(4 * _PLACES_PER_WORD)
        for start in range(0, len(noise), 4):
            place, is_negative = divmod(int.from_bytes(noise[start : start + 4]), 2)
            vector[place % dimensions] += math.sqrt(count) * (-1 if is_negative else 1)
    if not any(vector):  # In very few dimensions, words can cancel out.
        vector[0] = 1.0
    length = math.hypot(*vector)
    return [each / length for each in vector]


def _next_tool(question: Question) -> Tool | None:
    tools = question.tools
    if forced := question.forced_tool:
        return next((tool for tool in tools if tool.name == forced), Tool(forced, "", {}))
    if not tools or question.tool_choice == "none":
        return None
    must_call = question.tool_choice == "required"
    finishing = next((tool for tool in tools[::-1] if suggests(tool.name, HANDING_IN)), None)
    if must_call and not finishing:
        finishing = tools[-1]  # Agent libraries put the tool for structured output last.

    newest_first = question.messages[::-1]
    this_turn = itertools.takewhile(lambda message: message.role != "user", newest_first)
    called = {call.name for message in this_turn for call in message.calls}
    if finishing and finishing.name in called:
        return finishing if must_call else None
    # A loop that adds a user message after each result starts a new turn every time.
    replies = (message for message in newest_first if message.role == "assistant")
    in_a_row = len(list(itertools.takewhile(lambda message: message.calls, replies)))
    if in_a_row >= _MOST_CALLS_IN_A_ROW:
        return finishing if must_call else None
    if len(called) >= _MOST_TOOLS_IN_A_TURN:
        return finishing
    left = [tool for tool in tools if tool.name not in called and tool is not finishing]
    return min(left, key=lambda tool: suggests(tool.name, HANDING_IN), default=finishing)


def _is_late(question: Question) -> bool:
    """Some supervisors are shown their workers' reports as user messages."""
    roles = Counter(message.role for message in question.messages)
    return max(roles["assistant"], roles["user"] - 1) >= _TURNS_OF_A_LONG_CONVERSATION
