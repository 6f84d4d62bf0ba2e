"""What carries over when an upstream speaks another API than the target."""

from collections.abc import Iterable

from drillkit.llm.conversation import Json, Question, Unanswered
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
        if shared == "parallel_tool_calls" and not question.tools:
            continue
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


def _flat(settings: Json, names: Iterable[str]) -> Json:
    groups = {name.rpartition(".")[0] for name in names if "." in name}
    flat: Json = {}
    for key, value in settings.items():
        if key in groups and isinstance(value, dict):
            flat |= {f"{key}.{name}": each for name, each in value.items()}
        else:
            flat[key] = value
    return flat
