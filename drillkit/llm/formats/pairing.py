"""Links results to their calls, in an API whose clients need not send ids."""

import itertools
from collections.abc import Iterable

from drillkit.llm.conversation import Call


class Pairing:
    """One reads one thread, in order."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._open: list[Call] = []

    def calls(self, calls: Iterable[Call]) -> tuple[Call, ...]:
        """The calls of one turn, each with an id."""
        self._open = [call.model_copy(update={"id": call.id or self._new_id()}) for call in calls]
        return tuple(self._open)

    def result(self, name: str, call_id: str) -> str:
        """The id of the call that a result answers: by its id, else its tool, else its place."""
        fitting = [call for call in self._open if call.id == call_id]
        if not (fitting := fitting or [call for call in self._open if name in ("", call.name)]):
            return call_id or self._new_id()
        self._open.remove(fitting[0])
        return fitting[0].id

    def _new_id(self) -> str:
        return f"call{next(self._numbers):05}"  # Nine letters and digits suit every provider.
