"""Questions and answers, whichever API they travel in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import JsonValue

from drillkit.records.base import Record
from drillkit.records.calls import Source
from drillkit.records.paths import Decision

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
ToolChoice = Literal["auto", "none", "required"]


class Call(Record):
    name: str
    arguments: JsonValue
    """Parsed; or the text, where a model's arguments are not JSON."""
    id: str = ""
    """Empty in an answer until the gateway gives it a new one."""


class Thought(Record):
    """A thinking block or reasoning item."""

    text: str = ""
    signature: str = ""


@dataclass(frozen=True)
class Message:
    role: Role
    text: str = ""
    attachments: tuple[JsonValue, ...] = ()
    """Parts that are not text, such as images, as they came."""
    thoughts: tuple[Thought, ...] = ()
    calls: tuple[Call, ...] = ()
    answers: str = ""
    """For a tool's result, the id of its call."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Json


@dataclass(frozen=True)
class Question:
    api: str
    """The name of the API in whose form `settings` and `body` are."""
    model: str
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    tool_choice: ToolChoice = "auto"
    forced_tool: str | None = None
    output_schema: Json | None = None
    """Empty for any JSON object."""
    wants_thinking: bool = False
    settings: Json = field(default_factory=dict)
    """The other parameters that bear on the answer, such as `temperature`, as they came."""
    body: Json = field(default_factory=dict)
    """The request as an upstream of the same API can take it: whole, and not streamed."""
    wants_signature: bool = False
    """The answer is signed even if no thinking was asked for."""
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, str] = field(default_factory=dict)
    """These two hold what the upstream is to get of the request's own."""


class Answer(Record):
    text: str = ""
    calls: tuple[Call, ...] = ()
    thoughts: tuple[Thought, ...] = ()
    is_cut_short: bool = False
    """The model ran into its limit on tokens."""
    input_tokens: int = 0
    output_tokens: int = 0
    """Both are zero unless an upstream counted them."""


@dataclass(frozen=True)
class SourcedAnswer:
    answer: Answer
    source: Source
    question: str
    """The question's digest."""
    variant: int = 0
    decisions: tuple[Decision, ...] = ()


@dataclass(frozen=True)
class EmbeddingRequest:
    model: str
    texts: list[str | list[int]]
    """Each is text, or tokens."""
    dimensions: int | None = None


@dataclass(frozen=True)
class Embedded:
    vectors: list[list[float]]
    source: Source


Restore = Callable[[Thought], Thought | None]
"""From a thought as the target sent it to the upstream's own. None if it is to be left out."""

PickVariant = Callable[[str], int]
"""From a question's digest to the variant of the answer that this request is to get."""


class Unanswered(Exception):
    """There is no answer to give. The message says why, and what the scenario needs."""


class Refused(Exception):
    """The provider rejects the request."""

    def __init__(self, message: str, code: str | None = None, status: int = 400) -> None:
        super().__init__(message)
        self.code, self.status = code, status
