"""A chat completion as server-sent events."""

from collections.abc import Iterator

from drillkit.llm.conversation import Json
from drillkit.llm.declaration import Chunk
from drillkit.llm.formats.reading import get, without
from drillkit.llm.formats.streams import event, pieces


def write_stream(request: Json, reply: Json) -> Iterator[Chunk]:
    head = without(reply, ("choices", "usage")) | {"object": "chat.completion.chunk"}
    for choice in reply["choices"]:
        place = {"index": choice["index"], "logprobs": None}
        for delta, is_content in _deltas(choice["message"]):
            choices = [place | {"delta": delta, "finish_reason": None}]
            yield event(head | {"choices": choices}, is_content)
        choices = [place | {"delta": {}, "finish_reason": choice["finish_reason"]}]
        yield event(head | {"choices": choices})
    if get(request, "stream_options", Json()).get("include_usage"):
        yield event(head | {"choices": [], "usage": reply["usage"]})
    yield event("[DONE]")


def _deltas(message: Json) -> Iterator[tuple[Json, bool]]:
    yield {"role": "assistant", "content": message["content"] and ""}, False
    for key in ("reasoning_content", "content"):
        for piece in pieces(message.get(key) or ""):
            yield {key: piece}, key == "content"
    for index, call in enumerate(message.get("tool_calls", ())):
        opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        yield {"tool_calls": [opening]}, False
        for piece in pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}, True
