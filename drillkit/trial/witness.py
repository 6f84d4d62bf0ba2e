"""One life as the ledger and the faults meet it: who sent a request, and where it holds still."""

from collections.abc import Iterable

from drillkit.records.points import Point, Trait
from drillkit.services.ledger import Likelihood, Maker, Origin
from drillkit.services.passing import Passing
from drillkit.trial.aim import Hold
from drillkit.trial.journal import Journal


class LifeWitness:
    """The probe writes its line before a request leaves, so the journal has it when asked."""

    def __init__(self, journal: Journal, hold: Hold) -> None:
        self.journal, self.hold, self._senders = journal, hold, journal.senders
        self.is_cut_off = False
        """Its trial is over, so it gets no more answers."""

    @property
    def number(self) -> int:
        return self.journal.number

    @property
    def process(self) -> str:
        return self.journal.process

    @property
    def is_doomed(self) -> bool:
        return self.is_cut_off or self.hold.is_doomed

    def reach(self, point: Point) -> None:
        """For a request that drillkit has made to it."""
        self.hold.reach(self.journal.add_point(point, traits=(Trait.TAKES_A_JOB,)))

    async def pass_through(self, point: Point, origin: Origin, passing: Passing) -> None:
        point = self.journal.add_point(point, self._senders.of(origin).pid, passing.traits)
        await self.hold.pass_through(point, passing)

    def refuse(self, address: str) -> None:
        self.journal.refuse(address)

    def has_begun(self, tasks: Iterable[str]) -> bool:
        return self.journal.has_begun(tasks)

    def task_behind(self, origin: Origin) -> str:
        return self.maker_of(origin).task

    def maker_of(self, origin: Origin) -> Maker:
        self.journal.catch_up()
        sender = self._senders.of(origin)
        task = self._senders.task_of(sender, self.journal.running)
        return Maker(task, sender.source, sender.tool or self.journal.mcp.tool_behind(sender))

    def claim_to(self, origin: Origin) -> Likelihood:
        self.journal.catch_up()
        return self._senders.claim_to(origin, self.journal.running)

    def is_saving(self, origin: Origin) -> bool:
        self.journal.catch_up()
        return self._senders.of(origin).is_saving

    def has_lost(self, origin: Origin) -> bool:
        return self._senders.of(origin).pid in self.journal.killed_children
