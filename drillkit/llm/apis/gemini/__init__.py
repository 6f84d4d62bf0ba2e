"""Google's Gemini API."""

from collections.abc import Sequence

from drillkit.llm.apis.gemini import bodies, embeddings, signatures, stream
from drillkit.llm.conversation import Json
from drillkit.llm.declaration import Chat, Embeddings, Listing, ModelApi, Rules, TokenCount
from drillkit.llm.ids import random_id

_MODELS = "/v1(?:beta|alpha)?/models"
_MODEL = f"{_MODELS}/(?P<model>[^:]+)"
_KEY = "x-goog-api-key"
_CONTEXT_TOKENS = 1_048_576
_SETTINGS = {
    "temperature": "temperature",
    "topP": "top_p",
    "topK": "top_k",
    "maxOutputTokens": "max_tokens",
    "stopSequences": "stop",
    **dict.fromkeys(("seed", "thinkingConfig")),
}


def _headers(key: str | None) -> dict[str, str]:
    return {_KEY: key} if key else {}


def _model(name: str) -> Json:
    methods = ["generateContent", "countTokens", "embedContent"]
    details = {"inputTokenLimit": _CONTEXT_TOKENS, "supportedGenerationMethods": methods}
    return {"name": f"models/{name}", "displayName": name, **details}


def _page(names: Sequence[str]) -> Json:
    return {"models": [*map(_model, names)]}


MODEL_API = ModelApi(
    rank=4,
    endpoints=(
        Chat(f"{_MODEL}:generateContent"),
        Chat(f"{_MODEL}:streamGenerateContent", defaults={"stream": True}, from_query=["alt"]),
        Embeddings(
            f"{_MODEL}:(?:batchEmbedContents|embedContent)",
            read_request=embeddings.read_request,
            write_reply=embeddings.write_reply,
            upstream_path="/models/{model}:batchEmbedContents",
            upstream_headers=_headers,
            write_request=embeddings.write_request,
            read_reply=embeddings.read_reply,
        ),
        TokenCount(f"{_MODEL}:countTokens", lambda tokens: {"totalTokens": tokens}),
        Listing(_MODELS, _page),
        Listing(_MODEL, lambda names: _model(names[0])),
    ),
    read_request=bodies.read_request,
    write_reply=bodies.write_reply,
    write_stream=stream.write_stream,
    stream_type=stream.content_type,
    write_error=bodies.write_error,
    choices_wanted=bodies.choices_wanted,
    recognises=lambda path, headers: _KEY in headers,
    upstream_path="/models/{model}:generateContent",
    upstream_headers=_headers,
    write_request=bodies.write_request,
    read_reply=bodies.read_reply,
    with_thoughts=signatures.with_thoughts,
    settings={f"generationConfig.{own}": shared for own, shared in _SETTINGS.items()}
    | {"safetySettings": None},
    variable_prefixes=("GEMINI_", "GOOGLE_GEMINI_"),
    default_hosts=("generativelanguage.googleapis.com",),
    providers={
        "gemini": Rules(
            "gemini",
            lambda _: random_id(length=16),
            context_tokens=_CONTEXT_TOKENS,
            foreign_thinking="refuse",
        )
    },
    no_result="Please ensure that the number of function response parts is equal to the number of "
    "function call parts of the function call turn.",
    no_call="Please ensure that function response turn comes immediately after a function call "
    "turn.",
    foreign_thought=signatures.foreign_thought,
)
