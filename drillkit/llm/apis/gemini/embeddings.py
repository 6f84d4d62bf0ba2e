"""Gemini's embeddings, of one content or of a batch."""

from collections.abc import Sequence

from drillkit.llm.apis.gemini.fields import camel, section, sections
from drillkit.llm.conversation import EmbeddingRequest, Json
from drillkit.llm.formats.reading import (
    MOST_DIMENSIONS,
    count_of,
    need,
    objects,
    unsupported,
    without,
)

_SIZE = "outputDimensionality"


def read_request(body: Json) -> EmbeddingRequest:
    requests = sections(body, "requests") if "requests" in body else [camel(body)]
    if not requests:
        raise ValueError("requests must not be empty")
    return EmbeddingRequest(
        need(body, "model", str),
        [*map(_read_text, requests)],
        count_of(requests[0], _SIZE, MOST_DIMENSIONS),
    )


def write_reply(
    request: Json, model_name: str, vectors: Sequence[list[float]], tokens: int
) -> Json:
    embeddings = [{"values": vector} for vector in vectors]
    return {"embeddings": embeddings} if "requests" in request else {"embedding": embeddings[0]}


def write_request(request: EmbeddingRequest) -> Json:
    shared = without({"model": f"models/{request.model}", _SIZE: request.dimensions}, ())
    return {"requests": [shared | {"content": {"parts": [{"text": x}]}} for x in request.texts]}


def read_reply(reply: Json) -> list[list[float]]:
    return [need(each, "values", list) for each in objects(reply, "embeddings")]


def _read_text(request: Json) -> str:
    need(request, "content", dict)
    parts = sections(section(request, "content"), "parts")
    if not all("text" in part for part in parts):
        raise unsupported("embeddings of anything but text")
    return "\n".join(need(part, "text", str) for part in parts)
