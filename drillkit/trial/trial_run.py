"""Starts the lives of one trial, and keeps what each of them did. A fault acts through this."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.common.threads import in_a_thread
from drillkit.records.history import Ending, Life, Trial
from drillkit.records.paths import RunPath
from drillkit.records.points import Point
from drillkit.runtimes.base import Launch, RunningLife, Sandbox
from drillkit.runtimes.warm import CannotFork
from drillkit.services.ledger import Ledger
from drillkit.services.stand_ins import StandIns
from drillkit.target.client import Client
from drillkit.trial.activity import Activity
from drillkit.trial.aim import Aim, Hold
from drillkit.trial.copies import Copies, Copy
from drillkit.trial.endings import LifeMonitor
from drillkit.trial.instances import Instance
from drillkit.trial.interim import Interim
from drillkit.trial.journal import Journal
from drillkit.trial.launcher import Launcher
from drillkit.trial.resources import DrillResources
from drillkit.trial.rest import Rest
from drillkit.trial.witness import LifeWitness
from drillkit.workspace.disk import Disk
from drillkit.workspace.entries import entries_of, unmatched
from drillkit.workspace.snapshot import lay_out
from drillkit.workspace.workspace import LIFE, WORK, Workspace
from drillkit.workspace.writers import Writers

_BESIDE = "beside"
_LEEWAY = 2  # A life that does twice as much as any baseline may is taken to loop for ever.

Start = Callable[[Launch], AbstractAsyncContextManager[RunningLife]]


@dataclass(frozen=True)
class SlotResources:
    """What a slot lends to each of its trials."""

    resources: DrillResources
    sandbox: Sandbox
    stand_ins: StandIns
    workspace: Workspace
    disk: Disk
    launcher: Launcher
    copies: dict[tuple[int, RunPath, bool], Copies] = field(default_factory=dict)
    """By the template's edition, the path, and whether saves were withheld."""


class TrialRun:
    def __init__(
        self,
        slot: SlotResources,
        trial: Trial,
        limit: float,
        start: Start,
        is_a_survey: bool = False,
    ) -> None:
        self.slot, self._start, self._is_a_survey = slot, start, is_a_survey
        self.trial, self.limit_seconds, self.ledger = trial, limit, Ledger(trial)
        self.scenario, self.backends = slot.resources.project.scenario, slot.stand_ins.site.backends
        is_disturbed = trial.kills or trial.hot_at or trial.study or trial.reads_crash_states
        self.leeway = _LEEWAY if is_disturbed else 1
        self.writers = Writers(slot.launcher.trial, slot.workspace.folder)
        self.work = slot.workspace.folder / WORK
        folders = slot.resources.template, self.work
        self.interim = Interim(
            slot.stand_ins, self.ledger, self.writers, folders, slot.launcher.watched
        )
        # Beside another life, what a store holds after a task is a matter of chance.
        self._has_readings = bool(slot.stand_ins.stores) and not (trial.overlaps or trial.study)
        choices = trial.path.choices
        self._clients = {
            process: Client(server, slot.launcher.around(Instance(process)).offers, choices)
            for process, server in self.scenario.target_for(False, trial.path.input).servers.items()
        }
        """By the process that is their server."""
        self.activity = Activity(self.ledger, self.scenario)
        self.untested_because = ""
        """For a fault to set where the trial tests nothing: a sentence with no full stop."""
        self.crash_states: dict[str, int] = {}
        self.copies: Copies | None = None
        """Where to keep the crash states that it reads."""
        self.is_from_a_copy = False
        self.unmatched = list(entries_of(self.scenario))
        self._lives: dict[int, Life] = {}
        self._running: dict[int, Hold] = {}
        self._stored_at: dict[str, float] = {}
        self._numbers: dict[LifeMonitor, int] = {}

    @property
    def lives(self) -> list[Life]:
        return [self._lives[number] for number in sorted(self._lives)]

    @property
    def credentials(self) -> set[str]:
        """What a server handed to its client."""
        return {each for client in self._clients.values() for each in client.credentials}

    @property
    def client_progress(self) -> list[object]:
        return [each.progress for each in self._clients.values()]

    @property
    def unchanging(self) -> list[object]:
        """What the stand-ins' memories may refer to."""
        return [*self.scenario.services.values(), *self.backends.values()]

    def for_another(self, trial: Trial) -> "TrialRun":
        """On the same slot, before this one begins."""
        return TrialRun(self.slot, trial, self.limit_seconds, self._start)

    async def start_from(self, copy: Copy) -> None:
        """In place of a first life and its kill."""
        await in_a_thread(lay_out, copy.files)
        for place, write in copy.writes.items():
            self.writers.add(place, write)
        self.ledger.go_on_from(copy.ledger, self.unchanging)
        self.ledger.add(0, "", copy.unrecorded)
        self._lives[0], self.is_from_a_copy = copy.life, True
        await self.clear_up()

    async def live(self, aim: Point | None = None) -> Life:
        """One life, to its end or to a kill at this point."""
        async with self.life(Aim(aim) if aim else None) as life:
            await life.wait()
        return self.lives[-1]

    @contextlib.asynccontextmanager
    async def held_at(
        self, point: Point, times_out: bool = False
    ) -> AsyncIterator[LifeMonitor | None]:
        """A life that holds still at a fault's point, or None if it ended without coming there."""
        async with self.life(Aim(point, lives_on=True, times_out=times_out)) as life:
            life.was_struck = await life.wait()
            yield life if life.was_struck else None

    def send_twice(self, request: str) -> None:
        """A server gets this request of drillkit's again, once it has dealt with it."""
        for client in self._clients.values():
            client.sent_twice = request

    async def kill_at(self, point: Point, survives: Collection[str] | None = None) -> bool:
        """Returns whether the kill landed, and then leaves what the next life is to find."""
        if is_killed := (await self.live(point)).ending is Ending.KILLED:
            await self.clear_up(survives)
        return is_killed

    async def clear_up(self, survives: Collection[str] | None = None) -> None:
        survives = self.scenario.target.survives if survives is None else survives
        await self.match_entries()
        await in_a_thread(self.slot.workspace.after_kill, survives)

    async def match_entries(self) -> None:
        """At each kill and at the end, since a file may be there only for a while."""
        if self.unmatched:
            names = {service: [*own] for service, own in self.ledger.names.items()}
            self.unmatched = await in_a_thread(
                unmatched, self.unmatched, self.slot.workspace, names
            )

    async def close(self) -> None:
        """Nothing of the target is left after this."""

    async def resume(self) -> None:
        await self.clear_up()
        await self.live()

    async def restart_if_failed(self) -> None:
        """After a fault that the process may live through, as its supervisor would."""
        if (life := self.lives[-1]).ending is Ending.EXITED and life.has_failed:
            await self.resume()

    async def run_out(self, *lives: LifeMonitor) -> None:
        """Lets two lives go. Either may rightly back off, fail or wait for the other, so `resume`
        afterwards: it is the last life whose ending and output are compared."""
        for life in lives:
            life.hold.release()
        await asyncio.gather(*(life.wait() for life in lives))
        for life in lives:
            await life.end()

    def give_turn(self, life: LifeMonitor) -> None:
        """Of two lives, this is the one that acts now, and that a new process belongs to."""
        self.ledger.turn = number = self._numbers[life]
        build = self.slot.resources.build_of(self.trial, number)
        self.slot.launcher.write_settings(
            build, self.trial.path, number, subfolder=self._subfolder(number)
        )

    @contextlib.asynccontextmanager
    async def life(self, aim: Aim | None = None) -> AsyncIterator[LifeMonitor]:
        """It is killed if it outlasts the block. A life that another's block starts runs beside
        it, and both must be over when the inner block ends."""
        slot, trial, number = self.slot, self.trial, len(self._numbers) + self.is_from_a_copy
        site, launcher, subfolder = slot.stand_ins.site, slot.launcher, self._subfolder(number)
        build, seed, client = (
            self._build_of(number),
            trial.hash_seeds[number],
            self._clients.get(""),
        )
        (folder := slot.workspace.folder / LIFE / subfolder).mkdir(exist_ok=True)
        launcher.write_settings(
            build,
            trial.path,
            number,
            aim,
            self._is_a_survey,
            trial.study,
            subfolder,
            self._has_readings,
        )
        launch = launcher.launch(build, trial.path, number > 0, seed, subfolder)
        name = f"{trial.name}, life {number + 1}"
        log.debug("%s starts, with hash seed %d", name, seed)
        inspection = slot.resources.inspection
        with (
            Journal(folder, self.leeway, number, self.writers) as journal,
            contextlib.closing(Hold(folder, aim)) as hold,
            inspection.showing(trial, number) as echo,
        ):
            readings: AbstractAsyncContextManager[None] = contextlib.nullcontext()
            if self._has_readings:
                readings = self.interim.serving(folder, journal, self.lives)
            self._running[number] = hold
            site.open_up(self.ledger, witness := LifeWitness(journal, hold))
            try:
                async with (
                    readings,
                    self._start(replace(launch, echo=echo)) as process,
                    self._passing_time(witness) as is_given_up,
                ):

                    def must_end() -> object:
                        return self._excess(number, journal) or is_given_up.is_set()

                    monitor = LifeMonitor(
                        process, witness, self.ledger, self.limit_seconds, must_end, self.activity
                    )
                    with contextlib.closing(monitor):
                        self._numbers[monitor] = number
                        if client:
                            monitor.drive(client, launcher.listeners[""].port)
                        yield monitor
                        end, ended = await monitor.end(), time.time()
            finally:
                site.hang_up()
                for each in self._running.values():
                    each.release()  # A stand-in may still wait for it.
                del self._running[number]
            await site.settle()
            self.writers.modes |= await slot.sandbox.reclaim()
            excess = self._excess(number, journal)
            record = journal.life(end.ending, end.exit_status, ended)
        facts: dict[str, object] = {"lived_on": monitor.was_struck and end.ending != Ending.KILLED}
        if client:
            facts |= {"result": end.result, "failure": end.failure, "approvals": client.approvals}
            facts["decisions"] = client.decisions
        elif end.ending is Ending.EXITED and not excess:
            facts["printed"] = journal.printed()
        if excess or is_given_up.is_set():
            facts |= {"ending": Ending.TIMED_OUT, "result": None, "excess": excess or ""}
        record = await slot.stand_ins.with_outcomes(record.model_copy(update=facts), self.ledger)
        log.debug("%s: %s, with status %s", name, record.ending, record.exit_status)
        await in_a_thread(inspection.keep, slot.workspace.folder, trial, number)
        slot.disk.check_after(record)
        self._keep(number, journal, record)

    def _build_of(self, life: int) -> int:
        if life == len((trial := self.trial).hash_seeds):
            raise SetupError(f"{trial.fault} starts more lives than its `Manner.lives` has titles")
        return self.slot.resources.build_of(trial, life)

    @contextlib.asynccontextmanager
    async def _passing_time(self, witness: LifeWitness) -> AsyncIterator[asyncio.Event]:
        """While the life only waits, for a lock or for a job that a dead one had taken.

        The event is set once it waits in vain.
        """
        is_given_up = asyncio.Event()
        if not self.slot.stand_ins.has_leases:
            yield is_given_up
            return
        rest = Rest(self.slot.stand_ins, self.ledger, self.activity, lambda: [witness])
        passing = self.slot.stand_ins.site.in_the_background(rest.outlast_all_leases(witness))
        passing.add_done_callback(lambda done: None if done.cancelled() else is_given_up.set())
        try:
            yield is_given_up
        finally:
            passing.cancel()

    def _subfolder(self, number: int) -> str:
        return _BESIDE if any(other < number for other in self._running) else ""

    def _excess(self, number: int, journal: Journal) -> str | None:
        """Why a life counts as hung. Raises SetupError for what is no fault of a resume's."""
        self.slot.disk.check()
        if failure := self.slot.stand_ins.site.failure:
            raise failure
        excess = self.ledger.excess(number, self.leeway) or journal.excess()
        if excess and self.leeway == 1 and not self.trial.explores:
            raise SetupError(
                f"with no kill, the target {excess}, which is the limit. If it is not in an "
                "endless loop, drill it on a smaller job."
            )
        return excess

    def _keep(self, number: int, journal: Journal, life: Life) -> None:
        if journal.unlike_cold:
            raise CannotFork(journal.unlike_cold)
        self._lives[number] = life
        self.ledger.add(journal.number, journal.process, journal.attempts(self.scenario.tools))
        if beside := self._lives.get(number + 1):
            # A later life's state counts as the last stored, unless this one stored after it.
            newer = {x for x, at in journal.stored_at.items() if at > self._stored_at.get(x, 0)}
            kept = {thread: state for thread, state in beside.states.items() if thread not in newer}
            self._lives[number + 1] = beside.model_copy(update={"states": kept})
        self._stored_at = journal.stored_at
