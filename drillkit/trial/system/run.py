"""The lives of a system. Each lasts from one kill to the next, whichever process they strike."""

import contextlib
import time
from collections.abc import AsyncIterator, Collection
from typing import Any, cast

from pydantic import JsonValue

from drillkit.common.log import log
from drillkit.common.threads import in_a_thread
from drillkit.records.history import Ending, Trial
from drillkit.records.points import CLIENT
from drillkit.trial.aim import Aim
from drillkit.trial.endings import End, LifeMonitor
from drillkit.trial.rest import Rest
from drillkit.trial.system.lives import joined
from drillkit.trial.system.members import Members
from drillkit.trial.system.monitor import SystemMonitor
from drillkit.trial.trial_run import SlotResources, Start, TrialRun


class SystemRun(TrialRun):
    def __init__(
        self,
        slot: SlotResources,
        trial: Trial,
        limit: float,
        start: Start,
        is_a_survey: bool = False,
    ) -> None:
        super().__init__(slot, trial, limit, start, is_a_survey)
        self._members = members = Members(self, start, self._clients, is_a_survey)
        self._rest = Rest(
            slot.stand_ins,
            self.ledger,
            self.activity,
            lambda: [each.witness for each in members.workers],
            self._clients,
            self.scenario.target.quiet,
        )

    async def clear_up(self, survives: Collection[str] | None = None) -> None:
        """The others still use the workspace. Each process starts with an empty temporary one."""

    async def close(self) -> None:
        await self._members.stop_all()
        self.writers.modes |= await self.slot.sandbox.reclaim()

    @contextlib.asynccontextmanager
    async def life(self, aim: Aim | None = None) -> AsyncIterator[LifeMonitor]:
        slot, members, number, started = self.slot, self._members, len(self._lives), time.time()

        def excess() -> str | None:
            return next(filter(None, (self._excess(number, x.journal) for x in members)), None)

        members.begin_life(number, self._build_of(number), aim)
        self._rest.disturb()
        monitor = SystemMonitor(members, self._rest, self, excess)
        try:
            yield cast(LifeMonitor, monitor)
            passed = excess()
            end, ended = await monitor.end(), time.time()
        finally:
            await monitor.close()
        parts = members.end_life()
        facts = self._how_it_ended(monitor, end) | self._outcome(monitor) | self._stored()
        if passed:
            facts |= {"ending": Ending.TIMED_OUT, "result": None, "excess": passed}
        life = joined(parts, started=started, ended=ended, **facts)
        life = await slot.stand_ins.with_outcomes(life, self.ledger)
        problems = (*life.probe_problems, *monitor.problems)
        self._lives[number] = life = life.model_copy(update={"probe_problems": problems})
        log.debug("%s, life %d: %s", self.trial.name, number + 1, life.ending)
        inspection = slot.resources.inspection
        await in_a_thread(inspection.keep, slot.workspace.folder, self.trial, number)
        slot.disk.check_after(life)

    def _how_it_ended(self, monitor: SystemMonitor, end: End) -> dict[str, Any]:
        members, trouble, programs = self._members, monitor.trouble, self.scenario.target.programs
        blamed = monitor.killed or (trouble and trouble.member)
        last = {each.instance: life for each, life in members.ends.items()}
        shown = {blamed.instance: members.ends[blamed]} if blamed else last
        return {
            "ending": end.ending,
            "exit_status": end.exit_status,
            "failure": end.failure,
            "lived_on": monitor.was_struck and end.ending is not Ending.KILLED,
            "processes": tuple(programs),
            "killed": monitor.killed and monitor.killed.instance.process,
            "client_failed": bool(trouble and trouble.is_the_clients),
            "probe_answered": all(
                life.probe_answered for x, life in last.items() if programs[x.process].has_probe
            ),
            **{
                stream: _by_process({x.folder: getattr(y, stream) for x, y in shown.items()})
                for stream in ("stdout", "stderr")
            },
        }

    def _outcome(self, monitor: SystemMonitor) -> dict[str, Any]:
        """The client's, in whichever life it gave it; or else that of each process that exited."""
        members, clients = self._members, self._clients.values()
        approvals = sum(each.approvals for each in clients)
        outcome: dict[str, Any] = {"approvals": approvals}
        for each in clients:
            each.approvals = 0
        if decisions := [x for each in clients for x in each.decisions]:
            outcome["decisions"] = decisions
        if monitor.killed or monitor.trouble:
            return outcome
        if client := members.client:
            life = members.ends[client]
            both = {CLIENT: life.result, "server": members.outcome}
            result = both if self.scenario.target.requests else life.result
            return outcome | {"result": result, "printed": life.printed}
        if self.scenario.target.requests:
            return outcome | {"result": members.outcome}
        results: dict[str, JsonValue] = {
            x.instance.folder: y.result for x, y in members.ends.items() if y.result is not None
        }
        return outcome | {"result": results or None}

    def _stored(self) -> dict[str, Any]:
        """Of a thread that several processes have run, the state that was stored last."""
        journals = [each.journal for each in (*self._members.ends, *self._members)]
        stored = [(at, thread, x) for x in journals for thread, at in x.stored_at.items()]
        in_order = sorted(stored, key=lambda each: each[0])
        return {"states": {thread: journal.states[thread] for _, thread, journal in in_order}}


def _by_process(outputs: dict[str, str]) -> str:
    if len(outputs) == 1:
        return next(iter(outputs.values()))
    return "".join(f"[{name}] {x}\n" for name, text in outputs.items() for x in text.splitlines())
