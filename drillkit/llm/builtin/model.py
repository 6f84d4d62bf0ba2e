"""The model that serves when a scenario gives no other. It understands nothing, and it finishes."""

import contextlib
import hashlib
import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pydantic import JsonValue, ValidationError

from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.builtin.dispatching import ranked_answers
from drillkit.llm.builtin.mentions import Mentions
from drillkit.llm.builtin.prose_schemas import asked_for_in
from drillkit.llm.builtin.steering import SAY, Steering
from drillkit.llm.builtin.tool_choice import tools_to_call
from drillkit.llm.builtin.wording import sentence
from drillkit.llm.conversation import Answer, Call, Json, Question, Tool, Unanswered
from drillkit.llm.recording.digest import gist_of

USUAL_DIMENSIONS = 1536

_TURNS_OF_A_LONG_CONVERSATION = 3
_PLACES_PER_WORD = 8
_ANY_OBJECT = {"properties": {"answer": {"type": "string"}}}


@dataclass(frozen=True)
class Answerer:
    """For one question."""

    name: str
    question: Question
    chooser: Chooser
    steering: Steering

    def answer(self, pins: Mapping[str, JsonValue]) -> Answer:
        question = self.question
        if tools := tools_to_call(question, self.steering):
            twins = (sum(x is tool for x in tools[:at]) for at, tool in enumerate(tools))
            return Answer(calls=tuple(map(self.call, tools, itertools.repeat(pins), twins)))
        schema = question.output_schema or asked_for_in(question)
        if schema is not None or question.output_schema is not None:
            return Answer(text=json.dumps(self.output(schema or _ANY_OBJECT, pins)))
        if SAY in ranked_answers(question):
            return Answer(text=str(self.output({"type": "string"}, {})))
        self.steering.offer(SAY, "text")
        said = next(iter(self.steering.values(SAY)), sentence(self.chooser))
        return Answer(text=said if isinstance(said, str) else json.dumps(said))

    def call(self, tool: Tool, pins: Mapping[str, JsonValue], twin: int = 0) -> Call:
        """`twin` counts the calls of the same tool before it, from which it is to differ."""
        with self._or_unanswered(f"the tool {tool.name}", pins):
            arguments = self._make({"type": "object"} | tool.schema, tool, pins, twin)
            return Call(name=tool.name, arguments=arguments)

    def output(self, schema: Json, pins: Mapping[str, JsonValue]) -> JsonValue:
        with self._or_unanswered("the output", pins):
            return self._make(schema, Tool(SAY, "", {}), pins)

    def _make(
        self, schema: Json, tool: Tool, pins: Mapping[str, JsonValue], twin: int = 0
    ) -> JsonValue:
        from drillkit.llm.builtin.instances import Guide, instance_of  # slow to import

        mentions, ranked = Mentions(self.question.messages), ranked_answers(self.question)
        guide = Guide(tool.name, tool.description, pins, self.steering, mentions, ranked)
        return instance_of(schema, self.chooser.shifted(twin), _is_late(self.question), guide)

    @contextlib.contextmanager
    def _or_unanswered(self, what: str, pins: Mapping[str, JsonValue]) -> Iterator[None]:
        from drillkit.llm.builtin.instances import Unsatisfied

        try:
            yield
        except (Unsatisfied, ValidationError):  # A schema can require a key that is not text.
            advice = "check the script's pin" if pins else "give the model a script or an upstream"
            raise Unanswered(
                f"the built-in stand-in (model {self.name}) found no value that fits the schema "
                f"of {what}; {advice}"
            ) from None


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


def _is_late(question: Question) -> bool:
    """Some supervisors are shown their workers' reports as user messages."""
    roles = Counter(message.role for message in question.messages)
    return max(roles["assistant"], roles["user"] - 1) >= _TURNS_OF_A_LONG_CONVERSATION
