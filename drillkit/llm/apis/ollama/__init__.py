"""Ollama's own API. What it offers under /v1 is chat completions."""

from drillkit.llm.apis.ollama import bodies, catalogue, embeddings
from drillkit.llm.declaration import Chat, Embeddings, ModelApi, Rules
from drillkit.llm.formats import openai
from drillkit.llm.ids import random_id

_OPTIONS = {
    **{name: name for name in ("temperature", "top_p", "top_k", "stop")},
    "num_predict": "max_tokens",
    **dict.fromkeys(("seed", "num_ctx", "num_gpu", "num_thread")),
}

MODEL_API = ModelApi(
    rank=6,
    endpoints=(
        Chat("/api/(?P<verb>chat|generate)", defaults={"stream": True}),
        Embeddings(
            "/api/(?P<verb>embed|embeddings)",
            read_request=embeddings.read_request,
            write_reply=embeddings.write_reply,
            upstream_path="/api/embed",
            upstream_headers=openai.headers,
            write_request=embeddings.write_request,
            read_reply=embeddings.read_reply,
        ),
        *catalogue.ENDPOINTS,
    ),
    read_request=bodies.read_request,
    write_reply=bodies.write_reply,
    write_stream=bodies.write_stream,
    stream_type="application/x-ndjson",
    write_error=lambda refusal: {"error": str(refusal)},
    recognises=lambda path, headers: headers.get("User-Agent", "").startswith("ollama"),
    upstream_path="/api/chat",
    upstream_headers=openai.headers,
    write_request=bodies.write_request,
    read_reply=bodies.read_reply,
    settings={f"options.{own}": shared for own, shared in _OPTIONS.items()} | {"think": None},
    variable_prefixes=("OLLAMA_",),
    default_hosts=[f"{x}:11434" for x in ("localhost", "host.docker.internal", "ollama")],
    hosts=r"ollama\.com",
    # It checks nothing, and shortens a thread that is too long.
    providers={"ollama": Rules("ollama", lambda _: random_id("call_"), unpaired_calls="accept")},
)
