"""A conversation as it is compared: without ids, times, usage and a model's reasoning."""

import contextlib
import json
import re
import zlib
from typing import Any

_MAY_VARY = re.compile(r"(?<!\S)(?=\S*\d)(\S{8,}|\S*\d:\d\S*)")  # ids and times


class Conversation:
    def __init__(self) -> None:
        self.messages: list[dict[str, Any]] = []

    @property
    def turns(self) -> int:
        return sum(each["role"] == "assistant" for each in self.messages)

    @property
    def opening(self) -> str:
        """A digest of its first prompt, by which one without an id is known in every life."""
        first = next((each["content"] for each in self.messages if each["role"] == "user"), "")
        texts = [first] if isinstance(first, str) else [x for x in first if isinstance(x, str)]
        words = _MAY_VARY.sub("_", " ".join(texts))
        return f"{zlib.crc32(words.encode(errors='replace')) % 10**6:06}"

    def said(self, role: str, content: Any, **more: Any) -> None:
        self.messages.append({"role": role, "content": content, **more})

    def called(self, tool: str, arguments: Any, **more: Any) -> None:
        """As part of the last message, if that is the model's."""
        if not self.messages or self.messages[-1]["role"] != "assistant":
            self.said("assistant", "", **more)
        call = {"name": tool, "args": parsed(arguments)}
        self.messages[-1].setdefault("tool_calls", []).append(call)

    def returned(self, tool: str | None, result: Any) -> None:
        self.said("tool", result, name=tool)


def parsed(arguments: Any) -> Any:
    """Providers give them as JSON or as its text."""
    with contextlib.suppress(TypeError, ValueError):
        return json.loads(arguments or "{}")
    return arguments
