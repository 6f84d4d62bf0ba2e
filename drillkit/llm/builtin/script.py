"""A model that answers by the scenario's rules."""

import contextlib
import json
from collections.abc import Sequence

from pydantic import JsonValue

from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.conversation import Answer, Call, Question, Unanswered
from drillkit.scenario.keys.models import Reply, Rule


def find_rule(name: str, script: Sequence[Rule], question: Question) -> Rule:
    last = question.messages[-1].text
    for rule in script:
        if rule.when in last:
            return rule
    reply = "say: ..."
    if tool := _only_tool(question):
        reply = f"call: {{name: {tool}, arguments: ...}}"
    raise Unanswered(
        f"the script of model {name} has no rule for this request; add "
        f'{{when: "<words of its last message>", {reply}}} under models.{name}.script'
    )


def answer(rule: Rule, question: Question, chooser: Chooser) -> Answer:
    answers = [_as_asked(reply, question) for reply in (rule, *rule.others)]
    return chooser.pick(answers, plain=answers[:1])


def _as_asked(reply: Reply, question: Question) -> Answer:
    """Clients ask for structured output as a tool call or as text; one rule serves both ways."""
    tool, said = _only_tool(question), _as_object(reply.say)
    if tool and said is not None and not reply.call:
        return Answer(calls=(Call(name=tool, arguments=said),))
    wants_text = question.output_schema is not None and not question.tools
    if wants_text and len(reply.call) == 1:
        return Answer(text=_as_text(reply.call[0].arguments))
    return Answer(
        text="" if reply.say is None else _as_text(reply.say),
        calls=tuple(Call(name=call.name, arguments=call.arguments) for call in reply.call),
    )


def _only_tool(question: Question) -> str | None:
    has_no_choice = question.tool_choice == "required" and len(question.tools) == 1
    return question.forced_tool or (question.tools[0].name if has_no_choice else None)


def _as_object(said: JsonValue) -> dict[str, JsonValue] | None:
    if isinstance(said, str):
        with contextlib.suppress(ValueError):
            said = json.loads(said)
    return said if isinstance(said, dict) else None


def _as_text(said: JsonValue) -> str:
    return said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
