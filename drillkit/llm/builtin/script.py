"""A model that answers by the scenario's rules."""

import contextlib
import json
from urllib.parse import unquote

from pydantic import JsonValue

from drillkit.llm.builtin.model import Answerer
from drillkit.llm.builtin.tool_choice import called_in_this_turn
from drillkit.llm.conversation import Answer, Call, Question, Unanswered
from drillkit.scenario.keys import models as keys


def find_rule(name: str, model: keys.Model, question: Question, node: str) -> keys.Rule | None:
    """None where the built-in model is to answer. `node` is the path of the one that asks."""
    rule = next((x for x in model.script or () if _matches(x, question, node)), None)
    if rule or model.otherwise or model.script is None:
        return rule
    reply = "say: ..."
    if tool := _only_tool(question):
        reply = f"call: {{name: {tool}, arguments: ...}}"
    raise Unanswered(
        f"the script of model {name} has no rule for this request; add "
        f'{{when: "<words of its last message>", {reply}}} under models.{name}.script, or '
        "`otherwise: built-in` beside it"
    )


def answer(rule: keys.Rule, built_in: Answerer) -> Answer:
    replies: list[keys.Reply] = [rule, *rule.others]
    # By what each says, as a repeat adds weight.
    said = [repr((x.say, x.call, x.pin)) for x in replies]
    reply = replies[said.index(built_in.chooser.pick(said, plain=said[:1]))]
    return built_in.answer(reply.pin) if reply.pin else _as_asked(reply, built_in)


def _matches(rule: keys.Rule, question: Question, node: str) -> bool:
    system = "\n".join(each.text for each in question.messages if each.role == "system")
    # Unlike `when`, the other conditions hold again after a tool's result, and would never end.
    is_spent = not rule.when and bool(rule.node or rule.system or rule.offers)
    is_spent &= not called_in_this_turn(question).isdisjoint(x.name for x in rule.call)
    return (
        rule.when in question.messages[-1].text
        and rule.system in system
        and (rule.node is None or f"/{rule.node}/" in f"/{unquote(node)}/")
        and set(rule.offers) <= {tool.name for tool in question.tools}
        and not (is_spent and not _only_tool(question))
    )


def _as_asked(reply: keys.Reply, built_in: Answerer) -> Answer:
    """Clients ask for structured output as a tool call or as text; one rule serves both ways."""
    question = built_in.question
    tool, said = _only_tool(question), _as_object(reply.say)
    if tool and said is not None and not reply.call:
        return Answer(calls=(Call(name=tool, arguments=said),))
    if question.output_schema is not None and not question.tools and len(reply.call) == 1:
        pin, given = reply.call[0].pin, reply.call[0].arguments
        value = given if pin is None else built_in.output(question.output_schema, pin)
        return Answer(text=_as_text(value))
    return Answer(
        text="" if reply.say is None else _as_text(reply.say),
        calls=tuple(_call(each, built_in) for each in reply.call),
    )


def _call(call: keys.Call, built_in: Answerer) -> Call:
    if call.pin is None:
        return Call(name=call.name, arguments=call.arguments)
    if tool := next((x for x in built_in.question.tools if x.name == call.name), None):
        return built_in.call(tool, call.pin)
    raise Unanswered(
        f"the script of model {built_in.name} pins arguments of {call.name}, which this request "
        "does not offer"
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
