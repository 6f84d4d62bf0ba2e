"""Ollama's embeddings: /api/embed, and the older /api/embeddings for one prompt."""

from collections.abc import Sequence
from typing import Any

from drillkit.llm.conversation import EmbeddingRequest, Json
from drillkit.llm.formats.reading import MOST_DIMENSIONS, count_of, need, without


def read_request(body: Json) -> EmbeddingRequest:
    given = body.get("input" if body["verb"] == "embed" else "prompt")
    texts: list[Any] = given if isinstance(given, list) else [given]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise ValueError("invalid input type")
    dimensions = count_of(body, "dimensions", MOST_DIMENSIONS)
    return EmbeddingRequest(need(body, "model", str), texts, dimensions)


def write_reply(
    request: Json, model_name: str, vectors: Sequence[list[float]], tokens: int
) -> Json:
    if request["verb"] == "embeddings":
        return {"embedding": vectors[0]}
    return {"model": model_name, "embeddings": vectors, "prompt_eval_count": tokens}


def write_request(request: EmbeddingRequest) -> Json:
    body = {"model": request.model, "input": request.texts, "dimensions": request.dimensions}
    return without(body, ())


def read_reply(reply: Json) -> list[list[float]]:
    return need(reply, "embeddings", list)
