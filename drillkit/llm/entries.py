"""What the ledger is told of a request to a model."""

import json
from collections.abc import Iterator

from drillkit.common.clocks import Clock
from drillkit.llm.conversation import Answer, Json, Question, Refused, SourcedAnswer, Unanswered
from drillkit.llm.formats.reading import read_arguments, system_text
from drillkit.llm.profiles import BrokenRule
from drillkit.llm.recording.digest import shown_hash, text_digest
from drillkit.records.calls import CallEnding, ToolCall

_LONGEST_PROMPT = 2000


def asked(question: Question, clock: Clock) -> Json:
    """Like the functions below, this gives fields of a ModelCall."""
    system = system_text(question)
    return {
        "asked_for": question.model,
        "prompt": excerpt(question.messages[-1].text),
        "instructions": text_digest(system, clock) if system else "",
        "tools": _schemas_digest(question),
    }


def answered(question: Question, sourced: SourcedAnswer, answer: Answer) -> Json:
    calls = (ToolCall(name=call.name, arguments=call.arguments) for call in answer.calls)
    return {
        "source": sourced.source,
        "question": sourced.question,
        "variant": sourced.variant,
        "decisions": sourced.decisions,
        "text": answer.text,
        "tool_calls": tuple(calls),
        "labels": _labels(question, answer),
        "tokens": answer.input_tokens + answer.output_tokens,
    }


def failed(error: Refused | Unanswered, model: str) -> Json:
    problem = str(error)
    if isinstance(error, BrokenRule):
        problem += f" (To change this rule, set profile.{error.key} on the model {model}.)"
    ending = CallEnding.REFUSED if isinstance(error, Refused) else CallEnding.UNANSWERED
    return {"ending": ending, "problem": problem}


def excerpt(text: str) -> str:
    """Cut between words, since half a secret would not be redacted, nor half an id be known."""
    if len(text) <= _LONGEST_PROMPT:
        return text
    head = text[: _LONGEST_PROMPT + 1]
    return head[: max(0, *map(head.rfind, ' \n\t,"。'))] + " …"


def _labels(question: Question, answer: Answer) -> tuple[str, ...]:
    schemas = {tool.name: tool.schema for tool in question.tools}
    parts = [(read_arguments(answer.text), question.output_schema)]
    parts += [(call.arguments, schemas.get(call.name)) for call in answer.calls]
    labels = set()
    for value, schema in parts:
        rules = (each for each in _within(schema) if isinstance(each, dict))
        offered = list(_within([[rule.get("enum"), rule.get("const")] for rule in rules]))
        labels |= {each for each in _within(value) if isinstance(each, str) and each in offered}
    return tuple(sorted(labels))


def _within(value: object) -> Iterator[object]:
    yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _within(each)


def _schemas_digest(question: Question) -> str:
    if not question.tools and question.output_schema is None:
        return ""
    tools = {tool.name: (tool.description, tool.schema) for tool in question.tools}
    return shown_hash(json.dumps([tools, question.output_schema], sort_keys=True))
