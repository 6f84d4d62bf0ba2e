"""All that a model API declares. The rest of the gateway knows no API or provider by name."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple, Protocol, cast

from drillkit.llm.conversation import (
    Answer,
    EmbeddingRequest,
    Json,
    Question,
    Refused,
    Restore,
    Thought,
)
from drillkit.scenario.keys.model_apis import installed

DUMMY_KEY = "drillkit-needs-no-key"
EVENT_STREAM = "text/event-stream; charset=utf-8"

Stance = Literal["refuse", "accept"]


@dataclass(frozen=True)
class Endpoint:
    method: ClassVar[str] = "POST"

    path: str
    """A regular expression for the whole path. Its named groups, such as `model`, are put into
    the request before it is read."""


@dataclass(frozen=True)
class Chat(Endpoint):
    defaults: Json = field(default_factory=dict)
    """For keys that the request lacks. The reply is streamed if the request's `stream` is true."""
    from_query: Sequence[str] = ()
    """Parameters of the query that are put into the request, as the path's groups are."""


@dataclass(frozen=True, kw_only=True)
class Embeddings(Endpoint):
    read_request: Callable[[Json], EmbeddingRequest]
    write_reply: Callable[[Json, str, Sequence[list[float]], int], Json]
    """From the request, the model's name, the vectors and the count of tokens."""
    upstream_path: str
    upstream_headers: Callable[[str | None], Mapping[str, str]]
    write_request: Callable[[EmbeddingRequest], Json]
    read_reply: Callable[[Json], list[list[float]]]


@dataclass(frozen=True)
class TokenCount(Endpoint):
    write_reply: Callable[[int], Json]


@dataclass(frozen=True)
class Listing(Endpoint):
    method: ClassVar[str] = "GET"

    write_reply: Callable[[Sequence[str]], Json]
    """From the names of the scenario's models, or the one in the path's group `model`."""


@dataclass(frozen=True)
class Lookup(Endpoint):
    """Any other POST that asks no model, such as one for a model's details."""

    write_reply: Callable[[Json], Json]
    """From the request."""


class Chunk(NamedTuple):
    """One event of a stream, in whatever framing."""

    data: bytes
    is_content: bool = False
    """It carries a piece of the text, or of a call's arguments. A kill falls among these."""


class Store(Protocol):
    """What a provider keeps for its clients. One lasts for a trial, through every kill."""

    def resolve(self, request: Json) -> Json:
        """The request, with all that it refers to written out."""

    def keep(self, resolved: Json, reply: Json) -> None: ...


@dataclass(frozen=True)
class Rules:
    """What a provider refuses in a resumed thread. A scenario's profile can change each."""

    signer: str
    call_id: Callable[[str], str]
    """From a tool's name to a new id for a call of it."""
    context_tokens: int | None = None
    call_ids: str | None = None
    unpaired_calls: Stance = "refuse"
    foreign_thinking: Stance = "accept"


@dataclass(frozen=True, kw_only=True)
class ModelApi:
    """Readers raise ValueError for a malformed body. Unanswered is for what is beyond them."""

    # As a server, to the target
    endpoints: Sequence[Endpoint]
    read_request: Callable[[Json], Question]
    write_reply: Callable[[Json, str, Sequence[Answer]], Json]
    """From the request, the model's name and as many answers as `choices_wanted` says."""
    write_stream: Callable[[Json, Json], Iterable[Chunk]]
    """From the request and the finished reply."""
    stream_type: str | Callable[[Json], str] = EVENT_STREAM
    """The stream's content type, or a function from the request to it."""
    write_error: Callable[[Refused], Json]
    error_headers: Callable[[Refused], Mapping[str, str]] = lambda refusal: {}
    choices_wanted: Callable[[Json], int] = lambda request: 1
    store: Callable[[], Store] | None = None
    recognises: Callable[[str, Mapping[str, str]], bool] = lambda path, headers: False
    """Whether a request that fits no endpoint is to get this API's form of error."""

    # As a client, to an upstream
    upstream_path: str
    """Below the scenario's `upstream`. `{model}` stands for the model's name. It may end in a
    query."""
    upstream_headers: Callable[[str | None], Mapping[str, str]]
    """From the key, if there is one."""
    passed_headers: Sequence[str] = ()
    passed_query: Sequence[str] = ()
    """Those of the target's headers and parameters that an upstream of this API gets too."""
    write_request: Callable[[Question, str], Json]
    """From a question of any API, and the model's name."""
    read_reply: Callable[[Json], Answer]
    with_thoughts: Callable[[Json, Restore], Json] = lambda body, restore: body
    """A question's body, with each signed thought replaced or left out."""
    settings: Mapping[str, str | None] = field(default_factory=dict)
    """From its name for a setting (`group.key` if nested) to the name that all APIs share.
    None for a mere hint, which a translation may drop."""

    # How the target's SDK finds the gateway
    url_variables: Sequence[str] = ()
    url_path: str = ""
    """What those variables add to the gateway's address."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Others that the SDK needs, such as a dummy key. Every life gets both kinds, where they hide
    its `.env` and may pass for the choice of a provider: `default_hosts` needs neither."""
    variable_prefixes: tuple[str, ...] = ()
    """`drillkit init` leaves the variables that start so to the gateway."""
    default_hosts: Sequence[str] = ()
    """The gateway answers these unasked. Each is as in `model_hosts`; the usual port is 443."""
    hosts: str = "(?!)"
    """A regular expression for other hosts, which are suggested for `model_hosts`."""

    # Resumed threads. Targets match the words to repair one, so they are the provider's own.
    providers: Mapping[str, Rules]
    """By the name that `profile:` takes. The first applies where a model names none."""
    no_result: str = "These tool calls have no result: {}"
    no_call: str = "These tool results answer no call: {}"
    foreign_thought: Callable[[Thought], Refused] = lambda thought: Refused(
        f"{'Invalid' if thought.signature else 'Missing'} signature of a thought"
    )
    takes_late_results: bool = False
    """Other messages may come between a call and its result."""
    trims_context: Callable[[Json], bool] = lambda settings: False
    """Whether the provider shortens a thread that is too long, and so does not refuse it."""

    rank: int = 100
    """The lower comes first in lists, and wins a path or a provider's name that two declare."""

    def __post_init__(self) -> None:
        if not self.providers:
            raise ValueError("a ModelApi needs the rules of at least one provider")
        for pattern in (self.hosts, *(endpoint.path for endpoint in self.endpoints)):
            re.compile(pattern)


def model_apis() -> Mapping[str, ModelApi]:
    return cast(Mapping[str, ModelApi], installed())
