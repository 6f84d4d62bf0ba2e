"""Who has which message, and for which of them time may pass."""

import time
from collections import defaultdict
from collections.abc import Iterator

from drillkit.records.attempts import Disposition
from drillkit.services.kinds.sqs.queues import Message, Queues, seconds_hidden
from drillkit.services.ledger import Ledger, Witness

_GIVEN_UP_SECONDS = 2
_PAST_THE_END_SECONDS = 0.002


class Leases:
    def __init__(self, queues: Queues, ledger: Ledger) -> None:
        self._queues, self._ledger = queues, ledger
        self.holders: dict[Message, Witness] = {}
        self.polled_by: defaultdict[Witness, set[str]] = defaultdict(set)
        """The queues that each process has asked for a job."""
        self._given_up: set[tuple[Message, str]] = set()

    def next(self) -> float | None:
        """The delay of a message that nobody would take is no lease."""
        asked = {name for names in self.polled_by.values() for name in names}
        hidden = (x for name, x in self._hidden() if name in asked and not self.is_in_work(x))
        seconds = min(map(seconds_hidden, hidden), default=None)
        return seconds and seconds + _PAST_THE_END_SECONDS

    def pass_time(self, seconds: float) -> None:
        self._queues.pass_time(seconds, self.is_in_work)

    def of_the_dead(self) -> list[Message]:
        holders, is_running = self.holders, self._ledger.is_running
        return [x for _, x in self._hidden() if x in holders and not is_running(holders[x])]

    def is_in_work(self, message: Message) -> bool:
        is_given_up = (message, message.receipt_handle) in self._given_up
        return self._ledger.is_running(self.holders.get(message)) and not is_given_up

    def is_idle(self, poller: Witness) -> bool:
        """It has found no job. One that it still has may be at work in another thread. If nothing
        happens for a while, it has left that job to its timeout, as after an error."""
        if any(map(self._queues.has_a_job, self.polled_by[poller])):
            return False
        own = [x for _, x in self._hidden() if self.holders.get(x) is poller and self.is_in_work(x)]
        if own and time.time() < self._last_work() + _GIVEN_UP_SECONDS:
            return False
        self._given_up.update((each, each.receipt_handle) for each in own)
        return True

    def are_others_busy(self, poller: Witness) -> bool:
        """With a job, or about to be. It may lead to the message that this one waits for."""
        others = [x for x in self.polled_by if x is not poller and self._ledger.is_running(x)]
        asked = {name for each in others for name in self.polled_by[each]}
        held = (x for _, x in self._hidden() if self.holders.get(x) in others)
        return any(map(self._queues.has_a_job, asked)) or any(map(self.is_in_work, held))

    def _hidden(self) -> Iterator[tuple[str, Message]]:
        return ((name, each) for name, each in self._queues.messages() if seconds_hidden(each))

    def _last_work(self) -> float:
        ledger = self._ledger
        if ledger.waits_upstream:
            return time.time()
        writes = (x.at for x in reversed(ledger.attempts) if x.disposition is not Disposition.READ)
        return max([next(writes, 0), *(each.at for each in ledger.calls[-1:])])
