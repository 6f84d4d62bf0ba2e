"""OpenAI's chat completions and embeddings, which most other providers and servers speak too."""

from drillkit.llm.apis.chat import bodies, embeddings, stream
from drillkit.llm.declaration import DUMMY_KEY, Chat, Embeddings, ModelApi, Rules
from drillkit.llm.formats import openai
from drillkit.llm.formats.listing import LISTINGS, V1
from drillkit.llm.ids import random_id, random_number

_HOSTS = {
    "OPENAI": ["api.openai.com"],
    "DASHSCOPE": ["dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"],
    "DEEPSEEK": ["api.deepseek.com"],
    "FIREWORKS": ["api.fireworks.ai"],
    "GROQ": ["api.groq.com"],
    "MISTRAL": ["api.mistral.ai"],
    "MOONSHOT": ["api.moonshot.ai", "api.moonshot.cn"],
    "OPENROUTER": ["openrouter.ai"],
    "TOGETHER": ["api.together.xyz", "api.together.ai"],
    "XAI": ["api.x.ai"],
}
"""By the word that each provider's variables start with."""

EMBEDDINGS = Embeddings(
    f"{V1}/embeddings",
    read_request=embeddings.read_request,
    write_reply=embeddings.write_reply,
    upstream_path="/embeddings",
    upstream_headers=openai.headers,
    write_request=embeddings.write_request,
    read_reply=embeddings.read_reply,
)

MODEL_API = ModelApi(
    rank=1,
    endpoints=(Chat(f"{V1}/chat/completions"), EMBEDDINGS, *LISTINGS),
    read_request=bodies.read_request,
    write_reply=bodies.write_reply,
    write_stream=stream.write_stream,
    write_error=openai.write_error,
    choices_wanted=bodies.choices_wanted,
    upstream_path="/chat/completions",
    upstream_headers=openai.headers,
    write_request=bodies.write_request,
    read_reply=bodies.read_reply,
    settings={
        **openai.SETTINGS,
        "max_completion_tokens": "max_tokens",
        "max_tokens": "max_tokens",
        "stop": "stop",
        "verbosity": "verbosity",
        "reasoning_effort": "effort",
    },
    # LangChain and the SDK below it each read a variable of their own.
    url_variables=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    url_path="/v1",
    variables={"OPENAI_API_KEY": DUMMY_KEY},
    variable_prefixes=tuple(f"{provider}_" for provider in _HOSTS),
    default_hosts=[host for hosts in _HOSTS.values() for host in hosts],
    providers={
        "openai": openai.RULES,
        "mistral": Rules(
            "mistral",
            lambda _: random_id(length=9),
            context_tokens=262_144,
            call_ids="[a-zA-Z0-9]{9}",
        ),
        "kimi": Rules(
            "kimi", lambda tool: f"functions.{tool}:{random_number()}", context_tokens=262_144
        ),
        "lenient": Rules("lenient", lambda _: random_id("call_"), unpaired_calls="accept"),
    },
    no_result="An assistant message with 'tool_calls' must be followed by tool messages responding "
    "to each 'tool_call_id'. The following tool_call_ids did not have response messages: {}",
    no_call="Messages with role 'tool' must be a response to a preceding message with "
    "'tool_calls': {}",
    trims_context=openai.trims_context,
)
