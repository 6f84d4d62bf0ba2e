"""What the Responses API keeps for its clients. It lasts for a trial, through every kill."""

from drillkit.llm.apis.responses.bodies import input_items
from drillkit.llm.conversation import Json, Refused
from drillkit.llm.formats.reading import get, need


class StoredResponses:
    def __init__(self) -> None:
        self._threads: dict[str, list[Json]] = {}
        self._items: dict[str, Json] = {}

    def resolve(self, request: Json) -> Json:
        """The request, with all that it refers to written out in its input."""
        previous = get(request, "previous_response_id", "")
        if previous and previous not in self._threads:
            message = f"Previous response with id '{previous}' not found."
            raise Refused(message, "previous_response_not_found")
        items = map(self._resolve_item, input_items(request))
        return request | {"input": [*self._threads.get(previous, ()), *items]}

    def keep(self, resolved: Json, reply: Json) -> None:
        if resolved.get("store") is not False:
            self._threads[reply["id"]] = [*resolved["input"], *reply["output"]]
            self._items |= {item["id"]: item for item in reply["output"]}

    def _resolve_item(self, item: Json) -> Json:
        if get(item, "type", "message" if "role" in item else "item_reference") != "item_reference":
            return item
        if (item_id := need(item, "id", str)) not in self._items:
            raise Refused(f"Item with id '{item_id}' not found.", status=404)
        return self._items[item_id]
