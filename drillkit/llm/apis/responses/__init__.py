"""OpenAI's Responses API. Its SDK and host are those of chat completions."""

from dataclasses import replace

from drillkit.llm.apis.responses import bodies, stored, stream
from drillkit.llm.declaration import Chat, ModelApi
from drillkit.llm.formats import openai
from drillkit.llm.formats.listing import V1

MODEL_API = ModelApi(
    rank=2,
    endpoints=(Chat(f"{V1}/responses"),),
    read_request=bodies.read_request,
    write_reply=bodies.write_reply,
    write_stream=stream.write_stream,
    write_error=openai.write_error,
    store=stored.StoredResponses,
    upstream_path="/responses",
    upstream_headers=openai.headers,
    write_request=bodies.write_request,
    read_reply=bodies.read_reply,
    with_thoughts=bodies.with_thoughts,
    settings={
        **openai.SETTINGS,
        "max_output_tokens": "max_tokens",
        "text.verbosity": "verbosity",
        "reasoning.effort": "effort",
    },
    providers={"openai": replace(openai.RULES, call_ids=".{1,64}", foreign_thinking="refuse")},
    no_result="No tool output found for function call {}.",
    no_call="No tool call found for function call output with call_id {}.",
    foreign_thought=bodies.foreign_thought,
    takes_late_results=True,
    trims_context=openai.trims_context,
)
