"""What real providers refuse in a resumed thread. docs/gateway.md has the table."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from drillkit.llm.conversation import Json, Message, Question, Refused
from drillkit.llm.formats.bodies import CONTEXT_EXCEEDED
from drillkit.llm.ids import random_id, random_number
from drillkit.llm.sizes import question_tokens
from drillkit.scenario.models import Api, Profile, Provider

Stance = Literal["refuse", "accept"]


class BrokenRule(Refused):
    def __init__(self, key: str, message: str, code: str | None = None, status: int = 400) -> None:
        super().__init__(message, code, status)
        self.key = key
        """The key of a profile that changes the rule."""


@dataclass(frozen=True)
class Rules:
    signer: str
    call_id: Callable[[str], str]
    """From a tool's name to a new id for a call of it."""
    context_tokens: int | None = None
    call_ids: str | None = None
    unpaired_calls: Stance = "refuse"
    foreign_thinking: Stance = "accept"


_BUILT_IN: dict[Provider, Rules] = {
    "openai": Rules("openai", lambda _: random_id("call_"), context_tokens=1_000_000),
    "anthropic": Rules(
        "anthropic",
        lambda _: random_id("toolu_"),
        context_tokens=1_000_000,
        call_ids="[a-zA-Z0-9_-]+",
        foreign_thinking="refuse",
    ),
    "mistral": Rules(
        "mistral", lambda _: random_id(length=9), context_tokens=262_144, call_ids="[a-zA-Z0-9]{9}"
    ),
    "kimi": Rules(
        "kimi", lambda tool: f"functions.{tool}:{random_number()}", context_tokens=262_144
    ),
    "lenient": Rules("lenient", lambda _: random_id("call_"), unpaired_calls="accept"),
}
_ON_ONE_API: dict[tuple[Provider, Api], Json] = {
    ("openai", "responses"): {"call_ids": ".{1,64}", "foreign_thinking": "refuse"},
}

# Targets match these words to repair a thread, so they are the providers' own.
_NO_RESULT: dict[Api, str] = {
    "chat": "An assistant message with 'tool_calls' must be followed by tool messages responding "
    "to each 'tool_call_id'. The following tool_call_ids did not have response messages: {}",
    "responses": "No tool output found for function call {}.",
    "messages": "`tool_use` ids were found without `tool_result` blocks immediately after: {}.",
}
_NO_CALL: dict[Api, str] = {
    "chat": "Messages with role 'tool' must be a response to a preceding message with "
    "'tool_calls': {}",
    "responses": "No tool call found for function call output with call_id {}.",
    "messages": "unexpected `tool_use_id` found in `tool_result` blocks: {}.",
}


def rules_for(profile: Profile, api: Api) -> Rules:
    provider = profile.like or ("anthropic" if api == "messages" else "openai")
    overrides = profile.model_dump(exclude={"like"}, exclude_none=True)
    return replace(_BUILT_IN[provider], **_ON_ONE_API.get((provider, api), {}) | overrides)


def check(rules: Rules, question: Question, own_ids: Collection[str]) -> None:
    """Raises BrokenRule. `own_ids` are of the calls that this model made, which always fit."""
    if rules.call_ids is not None:
        for call in (call for message in question.messages for call in message.calls):
            if call.id not in own_ids and not re.fullmatch(rules.call_ids, call.id):
                message = f"Tool call id '{call.id}' should match pattern '{rules.call_ids}'"
                raise BrokenRule("call_ids", message)
    if rules.unpaired_calls == "refuse":
        _check_pairs(question)
    settings = question.settings
    provider_trims = settings.get("truncation") == "auto" or settings.get("context_management")
    limit = None if provider_trims else rules.context_tokens
    if limit and (tokens := question_tokens(question)) > limit:
        message = f"prompt is too long: {tokens} tokens > {limit} maximum"
        raise BrokenRule("context_tokens", message, CONTEXT_EXCEEDED)


def _check_pairs(question: Question) -> None:
    # Only the Responses API lets other messages come between a call and its result.
    thread = question.messages
    for span in [thread] if question.api == "responses" else _turns(thread):
        calls = [call.id for message in span for call in message.calls]
        results = [message.answers for message in span if message.role == "tool"]
        sides = (calls, set(results), _NO_RESULT), (results, set(calls), _NO_CALL)
        for ids, partners, wording in sides:
            if alone := [each for each in ids if each not in partners]:
                raise BrokenRule("unpaired_calls", wording[question.api].format(", ".join(alone)))


def _turns(thread: Sequence[Message]) -> Iterator[Sequence[Message]]:
    """Each message, together with the results that follow it at once."""
    starts = [at for at, message in enumerate(thread) if at == 0 or message.role != "tool"]
    for start, end in zip(starts, [*starts[1:], len(thread)], strict=True):
        yield thread[start:end]
