"""Anthropic's messages."""

import re
from collections.abc import Mapping

from drillkit.llm.apis.messages import bodies, stream, threads
from drillkit.llm.declaration import DUMMY_KEY, Chat, ModelApi, Rules, TokenCount
from drillkit.llm.formats.listing import LISTINGS, V1
from drillkit.llm.ids import random_id

_PATH = f"{V1}/messages"
_VERSION = "anthropic-version"


def _headers(key: str | None) -> dict[str, str]:
    return {_VERSION: "2023-06-01"} | ({"x-api-key": key} if key else {})


def _recognises(path: str, headers: Mapping[str, str]) -> bool:
    return bool(re.match(_PATH, path)) or _VERSION in headers


MODEL_API = ModelApi(
    rank=3,
    endpoints=(
        Chat(_PATH),
        TokenCount(f"{_PATH}/count_tokens", lambda tokens: {"input_tokens": tokens}),
        *LISTINGS,
    ),
    read_request=bodies.read_request,
    write_reply=bodies.write_reply,
    write_stream=stream.write_stream,
    write_error=bodies.write_error,
    store=threads.Threads,
    recognises=_recognises,
    upstream_path="/messages",
    upstream_headers=_headers,
    passed_headers=("anthropic-beta",),
    write_request=bodies.write_request,
    read_reply=bodies.read_reply,
    with_thoughts=bodies.with_thoughts,
    settings={
        **{name: name for name in ("temperature", "top_p", "max_tokens", "parallel_tool_calls")},
        "stop_sequences": "stop",
        "output_config.effort": "effort",
        **dict.fromkeys(("seed", "thinking", "thread")),
    },
    # LangChain and the SDK below it each read a variable of their own.
    url_variables=("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"),
    variables={"ANTHROPIC_API_KEY": DUMMY_KEY},
    variable_prefixes=("ANTHROPIC_",),
    default_hosts=("api.anthropic.com",),
    providers={
        "anthropic": Rules(
            "anthropic",
            lambda _: random_id("toolu_"),
            context_tokens=1_000_000,
            call_ids="[a-zA-Z0-9_-]+",
            foreign_thinking="refuse",
        )
    },
    no_result="`tool_use` ids were found without `tool_result` blocks immediately after: {}.",
    no_call="unexpected `tool_use_id` found in `tool_result` blocks: {}.",
    foreign_thought=bodies.foreign_thought,
    trims_context=lambda settings: bool(settings.get("context_management")),
)
