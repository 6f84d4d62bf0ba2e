"""OpenAI's embeddings."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from drillkit.llm.conversation import Json
from drillkit.llm.formats import openai
from drillkit.llm.formats.bodies import get, need, one_of
from drillkit.llm.recording.vectors import pack, unpack

PATH = "/embeddings"
headers = openai.headers

_MOST_DIMENSIONS = 16_384
_BYTES = 256


@dataclass(frozen=True)
class Request:
    model: str
    texts: list[str | list[int]]
    dimensions: int | None
    in_base64: bool


def read_request(body: Json) -> Request:
    given = body.get("input")
    inputs = [given] if isinstance(given, str) or _is_tokens(given) else need(body, "input", list)
    if not inputs:
        raise ValueError("Invalid value for 'input': there is nothing to embed.")
    dimensions = None if body.get("dimensions") is None else need(body, "dimensions", int)
    if dimensions is not None and not 1 <= dimensions <= _MOST_DIMENSIONS:
        raise ValueError(f"Invalid value for 'dimensions': expected 1 to {_MOST_DIMENSIONS}.")
    encoding = get(body, "encoding_format", "float")
    in_base64 = one_of(encoding, {"float": False, "base64": True}, "encoding_format")
    return Request(need(body, "model", str), [*map(_read_input, inputs)], dimensions, in_base64)


def write_reply(
    request: Request, model_name: str, vectors: Sequence[list[float]], tokens: int
) -> Json:
    written = [pack(vector) if request.in_base64 else vector for vector in vectors]
    return {
        "object": "list",
        "model": model_name,
        "data": [
            {"object": "embedding", "index": index, "embedding": vector}
            for index, vector in enumerate(written)
        ],
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }


def write_request(model_name: str, texts: list[str | list[int]], dimensions: int | None) -> Json:
    return {"model": model_name, "input": texts} | (
        {"dimensions": dimensions} if dimensions else {}
    )


def read_reply(reply: Json, count: int) -> list[str]:
    """The vectors, packed."""
    try:
        items = sorted(reply["data"], key=lambda item: item.get("index", 0))
        given = [item["embedding"] for item in items]
        vectors = [pack(unpack(each) if isinstance(each, str) else each) for each in given]
    except (AttributeError, KeyError, OverflowError, TypeError, struct.error):
        raise ValueError("it holds no list of embeddings") from None
    if len(vectors) != count or not all(vectors):
        raise ValueError(f"it does not hold the {count} embeddings that were asked for")
    return vectors


def _is_tokens(value: object) -> bool:
    return isinstance(value, list) and {type(each) for each in value} == {int} and min(value) >= 0


def _read_input(value: object) -> str | list[int]:
    if isinstance(value, str):
        return value
    if not (isinstance(value, list) and _is_tokens(value)):
        raise ValueError("Invalid type for 'input': expected strings or arrays of tokens.")
    # The probe's tokenizer gives bytes, and a client may cut a long text inside a character.
    return bytes(value).decode(errors="replace") if max(value) < _BYTES else value
