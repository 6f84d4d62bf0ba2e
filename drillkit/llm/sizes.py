"""Estimates of tokens, for where no upstream has counted them."""

import json
from collections.abc import Iterable, Sequence

from drillkit.llm.conversation import Answer, Call, Question
from drillkit.records.calls import CHARACTERS_PER_TOKEN


def question_tokens(question: Question) -> int:
    """Attachments and earlier thinking are left out: their length says nothing of their cost."""
    texts = [message.text + _calls_text(message.calls) for message in question.messages]
    texts += [tool.name + tool.description + json.dumps(tool.schema) for tool in question.tools]
    return _tokens("".join(texts))


def counted(answer: Answer, question: Question) -> Answer:
    if answer.input_tokens or answer.output_tokens:
        return answer
    said = _tokens(answer.text + _calls_text(answer.calls))
    counts = {"input_tokens": question_tokens(question), "output_tokens": said}
    return answer.model_copy(update=counts)


def embedding_tokens(texts: Sequence[str | list[int]]) -> int:
    return sum(_tokens(text) if isinstance(text, str) else len(text) for text in texts)


def _calls_text(calls: Iterable[Call]) -> str:
    return "".join(call.name + json.dumps(call.arguments, ensure_ascii=False) for call in calls)


def _tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)
