"""What carries over when an upstream speaks another API than the target."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from drillkit.common.wording import brief
from drillkit.llm.conversation import Call, Json, Message, Question, Unanswered
from drillkit.llm.declaration import model_apis


def translate(question: Question, api: str) -> Json:
    """The question's settings as `api` names them. Raises Unanswered rather than lose anything."""
    if any(message.attachments for message in question.messages):
        raise untranslatable("an attachment", question, api)
    source, settings = model_apis()[question.api].settings, Json()
    # Of two names for one setting, the first is written.
    names = {shared: own for own, shared in reversed([*model_apis()[api].settings.items()])}
    for key, value in _flat(question.settings, source).items():
        shared = source.get(key)
        if shared == "parallel_tool_calls" and not (question.tools and shared in names):
            continue
        if shared == "stop" and isinstance(value, str):
            value = [value]
        if shared and shared in names:
            group, _, name = names[shared].rpartition(".")
            (settings.setdefault(group, {}) if group else settings)[name] = value
        elif value and (shared or key not in source):
            raise untranslatable(f"the parameter `{key}`", question, api)
    return settings


def untranslatable(what: str, question: Question, api: str) -> Unanswered:
    return Unanswered(
        f"{what} cannot be translated from the {question.api} API to the {api} API; "
        f"use an upstream with `api: {question.api}`"
    )


def object_arguments(call: Call, api: str) -> Json:
    """For an API that carries a call's arguments parsed."""
    if not isinstance(call.arguments, dict):
        raise Unanswered(
            f"the {api} API cannot carry a call of {call.name} whose arguments "
            f"are not a JSON object: {brief(call.arguments)}"
        )
    return call.arguments


def alternating(
    messages: Iterable[Message], write: Callable[[Message], Iterable[Json]]
) -> Iterator[tuple[bool, list[Json]]]:
    """For an API with two sides: whether each turn is the model's, and its parts."""
    spoken = (message for message in messages if message.role != "system")
    for is_own, group in itertools.groupby(spoken, lambda each: each.role == "assistant"):
        if parts := [part for message in group for part in write(message)]:
            yield is_own, parts


def _flat(settings: Json, names: Iterable[str]) -> Json:
    groups = {name.rpartition(".")[0] for name in names if "." in name}
    flat: Json = {}
    for key, value in settings.items():
        if key in groups and isinstance(value, dict):
            flat |= {f"{key}.{name}": each for name, each in value.items()}
        else:
            flat[key] = value
    return flat
