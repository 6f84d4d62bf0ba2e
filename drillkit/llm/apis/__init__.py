"""The providers' wire formats. Each is read and written both as a server and as a client."""

from collections.abc import Sequence
from typing import Protocol

from drillkit.llm.apis import chat, messages, responses
from drillkit.llm.conversation import Answer, Json, Question, Refused
from drillkit.llm.formats.bodies import Restore
from drillkit.scenario.models import Api


class Format(Protocol):
    """Readers raise ValueError for a malformed body. Unanswered is for what is beyond them."""

    PATH: str
    """Below the `/v1` base."""

    def read_request(self, body: Json) -> Question: ...

    def with_thoughts(self, body: Json, restore: Restore) -> Json:
        """A question's body, with each thought replaced or left out."""

    def write_reply(self, request: Json, model_name: str, answers: Sequence[Answer]) -> Json:
        """There is one answer, unless a chat completion asks for `n`."""

    def write_error(self, refusal: Refused) -> Json: ...

    def headers(self, key: str | None) -> dict[str, str]: ...

    def write_request(self, question: Question, model_name: str) -> Json: ...

    def read_reply(self, body: Json) -> Answer: ...


APIS: dict[Api, Format] = {"chat": chat, "responses": responses, "messages": messages}
