"""What carries over when an upstream speaks another API than the target."""

from drillkit.llm.conversation import Json, Question, Unanswered
from drillkit.scenario.models import Api

# Each row is one setting, under its name in each API that has it.
_SETTINGS: tuple[dict[Api, str], ...] = (
    {"chat": "temperature", "responses": "temperature", "messages": "temperature"},
    {"chat": "top_p", "responses": "top_p", "messages": "top_p"},
    {"chat": "max_completion_tokens", "responses": "max_output_tokens", "messages": "max_tokens"},
    {"chat": "max_tokens", "responses": "max_output_tokens", "messages": "max_tokens"},
    {"chat": "stop", "messages": "stop_sequences"},
    {"chat": "verbosity", "responses": "text.verbosity"},
    {
        "chat": "reasoning_effort",
        "responses": "reasoning.effort",
        "messages": "output_config.effort",
    },
    dict.fromkeys(("chat", "responses", "messages"), "parallel_tool_calls"),
)
_GROUPS = ("text", "reasoning", "output_config")
# No provider promises anything for a seed, and each model has its own way to think.
_HINTS = ("seed", "thinking", "reasoning.summary")


def translate(question: Question, api: Api) -> Json:
    """The question's settings as `api` names them. Raises Unanswered rather than lose anything."""
    if any(message.attachments for message in question.messages):
        raise untranslatable("an attachment", question, api)
    settings: Json = {}
    for key, value in _flat(question.settings).items():
        names = next((row for row in _SETTINGS if row.get(question.api) == key), {})
        if api in names:
            group, _, name = names[api].rpartition(".")
            (settings.setdefault(group, {}) if group else settings)[name] = value
        elif value and key not in _HINTS:
            raise untranslatable(f"the parameter `{key}`", question, api)
    if not question.tools:
        settings.pop("parallel_tool_calls", None)
    return settings


def untranslatable(what: str, question: Question, api: Api) -> Unanswered:
    return Unanswered(
        f"{what} cannot be translated from the {question.api} API to the {api} API; "
        f"use an upstream with `api: {question.api}`"
    )


def _flat(settings: Json) -> Json:
    flat: Json = {}
    for key, value in settings.items():
        if key in _GROUPS and isinstance(value, dict):
            flat |= {f"{key}.{name}": each for name, each in value.items()}
        else:
            flat[key] = value
    return flat
