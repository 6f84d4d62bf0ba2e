"""Tells when a target has come to rest, and lets time pass at the services while it has."""

from collections.abc import Callable, Collection, Sequence

from drillkit.runtimes.deadline import pause
from drillkit.services.ledger import CUT_SHORT, MOST_LEASES, Ledger
from drillkit.services.stand_ins import StandIns
from drillkit.trial.activity import Activity
from drillkit.trial.witness import LifeWitness

QUIET_SECONDS = 2
"""By default, the silence after which a process that never asks for a job is taken to be idle."""
_OF_A_SERVER_SECONDS = 0.25
_IN_VAIN_SECONDS = 8
_TICK_SECONDS = 0.02


class Rest:
    def __init__(
        self,
        stand_ins: StandIns,
        ledger: Ledger,
        activity: Activity,
        witnesses: Callable[[], Sequence[LifeWitness]],
        servers: Collection[str] = (),
        quiet: float | None = None,
    ) -> None:
        """`witnesses` are those of the running processes that do the work."""
        self._stand_ins, self._ledger, self._activity = stand_ins, ledger, activity
        self._witnesses, self._servers, self._quiet = witnesses, servers, quiet
        self._seen: object = None
        self._leases = 0
        self.seconds = 0.0
        """For which nothing has happened."""

    def disturb(self) -> None:
        """Something has happened that no stand-in or probe tells of."""
        self.seconds = 0
        self._ledger.polls.forget()

    async def tick(self) -> None:
        await pause(_TICK_SECONDS)
        self.seconds += _TICK_SECONDS
        now = self._activity.so_far(each.journal for each in self._witnesses())
        if now != self._seen or self._ledger.waits_upstream:
            self._seen = now
            self.disturb()

    @property
    def is_idle(self) -> bool:
        return all(map(self._is_idle, self._witnesses()))

    def waits_in_vain(self, witness: LifeWitness) -> bool:
        """For the result of a job, while all has long been idle and no lease is left."""
        is_long = self.seconds > max(_IN_VAIN_SECONDS, self._quiet or 0)
        return is_long and self._ledger.polls.awaiting[witness] > 0 and self.is_idle

    async def outlast_a_lease(self) -> None:
        """If every process only waits, and there is one to wait for."""
        is_blocked = self._ledger.polls.is_blocked
        if not all(is_blocked(each) or self._is_idle(each) for each in self._witnesses()):
            return
        if self._leases < MOST_LEASES:
            if await self._stand_ins.outlast_next_lease(self._ledger):
                self._leases += 1
                self.disturb()
                return
        elif CUT_SHORT not in self._ledger.uncompared:
            is_one_left = await self._stand_ins.next_lease(self._ledger) is not None
            self._ledger.uncompared += [CUT_SHORT] * is_one_left
        await self._deliver_again()

    async def _deliver_again(self) -> None:
        for each in filter(self._ledger.polls.finds_no_job, self._witnesses()):
            if deliver := self._ledger.redeliveries.pop(each.process, None):
                await deliver()
                self.disturb()
                return

    async def outlast_all_leases(self, witness: LifeWitness) -> None:
        while not self.waits_in_vain(witness):
            await self.tick()
            await self.outlast_a_lease()

    def _is_idle(self, witness: LifeWitness) -> bool:
        polls = self._ledger.polls
        if witness.journal.is_at_work or polls.is_blocked(witness) or not self.seconds:
            return False
        # A broker may be a container that tells of no polls, and a server may wait for one reply.
        is_a_poller = witness.process in polls.pollers and witness.process not in self._servers
        if is_a_poller or (witness.journal.takes_jobs and self._stand_ins.has_leases):
            return polls.finds_no_job(witness) and self.seconds >= (self._quiet or 0)
        usual = _OF_A_SERVER_SECONDS if witness.process in self._servers else QUIET_SECONDS
        return self.seconds >= (self._quiet or usual)
