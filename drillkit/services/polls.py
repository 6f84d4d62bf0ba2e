"""Which processes are doing nothing but ask for work, or for a lock."""

from collections import Counter
from collections.abc import Hashable


class Polls:
    def __init__(self) -> None:
        self.pollers: set[str] = set()
        """The processes that are known to look for jobs. Silence means that they are at work."""
        self.awaiting: Counter[object] = Counter()
        """How many calls of each sender wait for the result of a job."""
        self._counts: Counter[tuple[object, Hashable]] = Counter()
        self._waiting: dict[object, bool] = {}

    def add(self, sender: object, process: str, what: Hashable, is_blocked: bool) -> None:
        if not is_blocked:
            self.pollers.add(process)
        self._counts[sender, what] += 1
        # The same look twice means that it has been everywhere else that it looks.
        if self._counts[sender, what] > 1:
            self._waiting[sender] = is_blocked or self._waiting.get(sender, False)

    def forget(self) -> None:
        """Something has happened, so each has to look again."""
        self._counts.clear()
        self._waiting.clear()

    def finds_no_job(self, sender: object) -> bool:
        return self._waiting.get(sender) is False

    def is_blocked(self, sender: object) -> bool:
        return self._waiting.get(sender) is True
