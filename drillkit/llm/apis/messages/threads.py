"""The threads that Anthropic holds for its clients. They last for a trial, through every kill."""

from drillkit.llm.conversation import Json, Refused
from drillkit.llm.formats.reading import get, need, objects, one_of

NO_THREAD = "thread_not_found"
"""At this code, the SDK sends its whole history again."""

_SENT_ONCE = ("system", "tools")


class Threads:
    def __init__(self) -> None:
        self._by_last_reply: dict[str, Json] = {}

    def resolve(self, request: Json) -> Json:
        """A request that continues a thread becomes one that creates it whole."""
        thread = get(request, "thread", Json())
        if not thread or one_of(thread.get("type"), {"create": True, "continue": False}, "type"):
            return request
        if (previous := need(thread, "previous_message_id", str)) not in self._by_last_reply:
            raise Refused(f"No thread was found for the message '{previous}'.", NO_THREAD, 404)
        held = self._by_last_reply[previous]
        messages = [*held["messages"], *objects(request, "messages")]
        return request | held | {"messages": messages, "thread": {"type": "create"}}

    def keep(self, resolved: Json, reply: Json) -> None:
        if resolved.get("thread"):
            said = {"role": "assistant", "content": reply["content"]}
            held = {key: resolved.get(key) for key in _SENT_ONCE}
            self._by_last_reply[reply["id"]] = held | {"messages": [*resolved["messages"], said]}
