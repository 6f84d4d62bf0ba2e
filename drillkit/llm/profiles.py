"""What real providers refuse in a resumed thread. docs/reference/gateway.md has the table."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from drillkit.llm.conversation import Message, Question, Refused
from drillkit.llm.declaration import ModelApi, Rules, model_apis
from drillkit.llm.formats.reading import CONTEXT_EXCEEDED
from drillkit.llm.sizes import question_tokens
from drillkit.scenario.keys.models import Profile


class BrokenRule(Refused):
    def __init__(self, key: str, message: str, code: str | None = None, status: int = 400) -> None:
        super().__init__(message, code, status)
        self.key = key
        """The key of a profile that changes the rule."""


def rules_for(profile: Profile, api: ModelApi) -> Rules:
    """A provider's rules can differ by API. On one that does not list it, its first ones apply."""
    provider = profile.like or next(iter(api.providers))
    declaring = (each for each in (api, *model_apis().values()) if provider in each.providers)
    overrides = profile.model_dump(exclude={"like"}, exclude_none=True)
    return replace(next(declaring).providers[provider], **overrides)


def check(api: ModelApi, rules: Rules, question: Question, own_ids: Collection[str]) -> None:
    """Raises BrokenRule. `own_ids` are of the calls that this model made, which always fit."""
    if rules.call_ids is not None:
        for call in (call for message in question.messages for call in message.calls):
            if call.id not in own_ids and not re.fullmatch(rules.call_ids, call.id):
                message = f"Tool call id '{call.id}' should match pattern '{rules.call_ids}'"
                raise BrokenRule("call_ids", message)
    if rules.unpaired_calls == "refuse":
        _check_pairs(api, question.messages)
    limit = None if api.trims_context(question.settings) else rules.context_tokens
    if limit and (tokens := question_tokens(question)) > limit:
        message = f"prompt is too long: {tokens} tokens > {limit} maximum"
        raise BrokenRule("context_tokens", message, CONTEXT_EXCEEDED)


def _check_pairs(api: ModelApi, thread: Sequence[Message]) -> None:
    for span in [thread] if api.takes_late_results else _turns(thread):
        calls = [call.id for message in span for call in message.calls]
        results = [message.answers for message in span if message.role == "tool"]
        sides = (calls, set(results), api.no_result), (results, set(calls), api.no_call)
        for ids, partners, wording in sides:
            if alone := [each for each in ids if each not in partners]:
                raise BrokenRule("unpaired_calls", wording.format(", ".join(alone)))


def _turns(thread: Sequence[Message]) -> Iterator[Sequence[Message]]:
    """Each message, together with the results that follow it at once."""
    starts = [at for at, message in enumerate(thread) if at == 0 or message.role != "tool"]
    for start, end in zip(starts, [*starts[1:], len(thread)], strict=True):
        yield thread[start:end]
