"""OpenAI's embeddings."""

from collections.abc import Callable, Sequence

from drillkit.llm.conversation import EmbeddingRequest, Json
from drillkit.llm.formats.reading import MOST_DIMENSIONS, count_of, get, need, one_of
from drillkit.llm.recording.vectors import pack, unpack

_BYTES = 256


def read_request(body: Json) -> EmbeddingRequest:
    given = body.get("input")
    inputs = [given] if isinstance(given, str) or _is_tokens(given) else need(body, "input", list)
    if not inputs:
        raise ValueError("Invalid value for 'input': there is nothing to embed.")
    dimensions = count_of(body, "dimensions", MOST_DIMENSIONS)
    _encoder(body)  # Too late to refuse once the reply is written.
    return EmbeddingRequest(need(body, "model", str), [*map(_read_input, inputs)], dimensions)


def write_reply(
    request: Json, model_name: str, vectors: Sequence[list[float]], tokens: int
) -> Json:
    written = map(_encoder(request), vectors)
    return {
        "object": "list",
        "model": model_name,
        "data": [
            {"object": "embedding", "index": index, "embedding": vector}
            for index, vector in enumerate(written)
        ],
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }


def write_request(request: EmbeddingRequest) -> Json:
    size = {"dimensions": request.dimensions} if request.dimensions else {}
    return {"model": request.model, "input": request.texts} | size


def read_reply(reply: Json) -> list[list[float]]:
    try:
        items = sorted(reply["data"], key=lambda item: item.get("index", 0))
        given = [item["embedding"] for item in items]
    except (AttributeError, KeyError, TypeError):
        raise ValueError("it holds no list of embeddings") from None
    return [unpack(each) if isinstance(each, str) else each for each in given]


def _encoder(body: Json) -> Callable[[list[float]], object]:
    encoders: dict[str, Callable[[list[float]], object]] = {"float": list, "base64": pack}
    return one_of(get(body, "encoding_format", "float"), encoders, "encoding_format")


def _is_tokens(value: object) -> bool:
    return isinstance(value, list) and {type(each) for each in value} == {int} and min(value) >= 0


def _read_input(value: object) -> str | list[int]:
    if isinstance(value, str):
        return value
    if not (isinstance(value, list) and _is_tokens(value)):
        raise ValueError("Invalid type for 'input': expected strings or arrays of tokens.")
    # The probe's tokenizer gives bytes, and a client may cut a long text inside a character.
    return bytes(value).decode(errors="replace") if max(value) < _BYTES else value
