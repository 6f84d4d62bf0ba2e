"""Tells work from polls and heartbeats."""

from collections.abc import Iterable

from drillkit.judge.normalize.rules import Place, Rules
from drillkit.records.attempts import READS, Attempt
from drillkit.scenario.schema import Scenario
from drillkit.services.ledger import Ledger
from drillkit.trial.journal import Journal


class Activity:
    def __init__(self, ledger: Ledger, scenario: Scenario) -> None:
        self._ledger, self._scenario, self._rules = ledger, scenario, Rules.of(scenario)
        self._counted = self._writes = 0

    def so_far(self, journals: Iterable[Journal]) -> tuple[int, ...]:
        """It changes with each piece of work."""
        new = self._ledger.attempts[self._counted :]
        self._counted += len(new)
        self._writes += sum(map(self._is_work, new))
        return self._writes, len(self._ledger.calls), *(each.deeds for each in journals)

    def _is_work(self, attempt: Attempt) -> bool:
        """A write that the scenario does not compare may be a heartbeat, which never ends."""
        return not (
            attempt.disposition in READS
            or self._scenario.service_named(attempt.service).ignores(attempt.path[1:])
            or self._rules.ignores(Place.of(attempt.service + attempt.path))
        )
