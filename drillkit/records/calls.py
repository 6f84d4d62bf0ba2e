"""What a target asked of a model, and what it was told."""

from enum import StrEnum
from typing import Literal

from pydantic import JsonValue

from drillkit.records.base import Record
from drillkit.records.paths import Decision
from drillkit.records.points import OUTSIDE

CHARACTERS_PER_TOKEN = 4
BUILT_IN = "built-in"
"""The name of the model that serves where a scenario names none."""

CallKind = Literal["chat", "embedding"]
Source = Literal["built-in", "script", "cassette", "upstream"]


class CallEnding(StrEnum):
    ANSWERED = "answered"
    REFUSED = "refused"
    """A real provider would reject this request."""
    UNANSWERED = "unanswered"
    """The gateway had no answer, and made none up. The trial is inconclusive."""


class ToolCall(Record):
    name: str
    arguments: JsonValue


class ModelCall(Record):
    kind: CallKind = "chat"
    model: str
    """The serving model's name in the scenario."""
    asked_for: str = ""
    """The name that the target gave."""
    ending: CallEnding = CallEnding.ANSWERED
    problem: str = ""
    """Why it was not answered; and where the scenario can change that, how."""
    source: Source | None = None
    question: str = ""
    """A digest of the request, without its ids and times."""
    variant: int = 0
    """Which of a sampling model's answers to that question this is."""
    prompt: str = ""
    """The text of the request's last message, or the first text to embed."""
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    labels: tuple[str, ...] = ()
    """Values in the answer that a schema's enum offered, and that are thus not free text."""
    instructions: str = ""
    """A digest of the system prompt, without its ids and times. Empty if there is none."""
    tools: str = ""
    """A digest of the tool and output schemas. Empty if there are none."""
    tokens: int = 0
    """Of request and answer together; an estimate, unless an upstream counted them."""
    alongside: int = 0
    """In a study, how many other calls of the same task were waiting when it came."""
    decisions: tuple[Decision, ...] = ()
    """In a run that explores."""
    life: int = 0
    task: str = OUTSIDE
    at: float = 0.0
