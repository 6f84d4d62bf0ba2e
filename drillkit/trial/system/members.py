"""Starts and ends the processes of one trial's system, as a supervisor would."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pydantic import JsonValue

from drillkit.common.log import log
from drillkit.records.history import Life
from drillkit.records.points import OWN_NAME, Point
from drillkit.runtimes.warm import CannotFork
from drillkit.target.client import Client
from drillkit.trial.aim import Aim, Hold
from drillkit.trial.instances import Instance, instances_of, process_at
from drillkit.trial.journal import Journal
from drillkit.trial.system.member import Member
from drillkit.trial.trial_run import Start, TrialRun
from drillkit.trial.witness import LifeWitness
from drillkit.workspace.mirror import clear
from drillkit.workspace.workspace import LIFE, TMP


class Members:
    def __init__(
        self, run: TrialRun, start: Start, clients: Mapping[str, Client], is_a_survey: bool
    ) -> None:
        self._run, self._start, self.clients, self._is_a_survey = run, start, clients, is_a_survey
        self._instances = instances_of(run.scenario.target)
        self._members: dict[Instance, Member] = {}
        self._open: dict[Member, contextlib.ExitStack] = {}
        """Those that have yet to be cleared away."""
        self._started_before: set[Instance] = set()
        self._parts: list[Life] = []
        self.ends: dict[Member, Life] = {}
        self.outcome: JsonValue = None
        """As the server gave it to drillkit's requests."""
        self.all_are_up, self.may_ask_for_the_outcome = asyncio.Event(), asyncio.Event()
        self.has_asked_to_rest = False
        """drillkit's own requests are through, but for the one that fetches the outcome."""

    def __iter__(self) -> Iterator[Member]:
        return iter(list(self._members.values()))

    @property
    def workers(self) -> list[Member]:
        """All but the client, as far as they run."""
        return [x for x in self if not (x.instance.is_client or x.exited.done())]

    @property
    def client(self) -> Member | None:
        return next((each for each in self if each.instance.is_client), None)

    @property
    def asked(self) -> Member | None:
        """The server that drillkit makes requests to."""
        servers = (x for x in self if x.requests)
        return next((x for x in servers if self.clients[x.instance.process].has_requests), None)

    def begin_life(self, number: int, build: int, aim: Aim | None) -> None:
        """Starts the workers that do not run, but for those that have finished."""
        self._life, self._build, self._aim = number, build, aim
        self._run.ledger.turn = number
        self.may_ask_for_the_outcome.clear()
        for member in self:
            member.journal.number = number
        self.one_holds: asyncio.Future[Member] = asyncio.get_running_loop().create_future()
        self.start_those_due()

    def start_those_due(self) -> bool:
        """Returns whether any was."""
        processes = self._run.scenario.target.processes
        finished = {x.instance for x in self if x.exited.done() and not x.has_failed}
        unfinished = {each.process for each in self._instances if each not in finished}
        due = [
            x
            for x in self._instances
            if not (x.is_client or x in self._members)
            if x.process not in processes or unfinished.isdisjoint(processes[x.process].after)
        ]
        for instance in due:
            self.start(instance)
        return bool(due)

    @property
    def is_complete(self) -> bool:
        """No process has yet to be started or restarted, and each server has answered."""
        sound = {x.instance for x in self if x.started.done() and not x.has_failed}
        are_there = all(x.is_client or x in sound for x in self._instances)
        return are_there and all(each.is_ready for each in self.workers)

    def start_the_client(self) -> None:
        for instance in self._instances:
            if instance.is_client and instance not in self._started_before:
                self.start(instance)

    def start(self, instance: Instance) -> None:
        run, life, stack = self._run, self._life, contextlib.ExitStack()
        slot, trial, aim = run.slot, run.trial, self._aim_of(instance)
        is_again = instance in self._started_before
        self._started_before.add(instance)
        folder, temporary = (slot.workspace.folder / x / instance.folder for x in (LIFE, TMP))
        for each in (folder, temporary):
            each.mkdir(exist_ok=True)
            clear(each)
        # The client is the same in every life, so that no kill changes what it hands in.
        first = 0 if instance.is_client else life
        build = slot.resources.build_of(trial, 0) if instance.is_client else self._build
        slot.launcher.write_settings(
            build, trial.path, life, aim, self._is_a_survey, trial.study, instance=instance
        )
        seed = trial.hash_seeds[first]
        launch = slot.launcher.launch(build, trial.path, is_again, seed, instance=instance)
        log.debug("%s, life %d: %s starts", trial.name, life + 1, instance.folder)
        echo = stack.enter_context(slot.resources.inspection.showing(trial, life, instance.folder))
        journal = Journal(folder, run.leeway, life, run.writers, instance.process)
        hold = stack.enter_context(contextlib.closing(Hold(folder, aim)))
        witness = LifeWitness(stack.enter_context(journal), hold)
        slot.stand_ins.site.open_up(run.ledger, witness)
        running = self._start(replace(launch, echo=echo))
        member = Member(instance, witness, running)
        self._members[instance], self._open[member] = member, stack
        one_holds, member.is_aimed_at = self.one_holds, bool(aim)
        hold.reached.add_done_callback(lambda _: _note_hold(member, one_holds))
        if client := self.clients.get(instance.process):
            member.is_ready = False
            member.requests = asyncio.create_task(self._make_requests(member, client))

    def _aim_of(self, instance: Instance) -> Aim | None:
        point = self._aim and self._aim.point
        is_aimed_at = point and process_at(point, self._run.scenario.target) == instance.process
        return self._aim if is_aimed_at else None

    async def _make_requests(self, member: Member, client: Client) -> None:
        run, process = self._run, member.instance.process
        address = (await member.started).host, run.slot.launcher.listeners[process].port
        run.ledger.holdings[process or OWN_NAME] = address
        if client.has_requests:
            self.has_asked_to_rest = False
        outcome = await client.see_through(*address, _Insight(self, member, run))
        self.outcome = outcome if client.has_requests else self.outcome

    async def clear_away(self, member: Member, is_for_good: bool = False) -> None:
        """Kills it if it runs. Unless `is_for_good`, the next life starts it again."""
        run = self._run
        await member.stop()
        await member.drop_requests()
        if not is_for_good:
            self._members.pop(member.instance, None)
        if not (stack := self._open.get(member)):
            return
        run.ledger.holdings.pop(member.instance.process or OWN_NAME, None)
        member.witness.hold.release()  # A stand-in may still wait for it.
        if run.ledger.is_running(member.witness):
            await run.slot.stand_ins.site.hang_up_on(member.witness)
        if self._open.pop(member, None):  # The trial's end may have overtaken a restart.
            with stack:
                self.ends[member] = self._take_part(member)

    async def stop_all(self) -> None:
        """None is to act on the end of another, or to complain of a closed connection."""
        members = list(self._open)
        for member in members:
            member.witness.is_cut_off = True
        try:
            await asyncio.gather(*(each.stop() for each in members))
        finally:
            self._run.slot.stand_ins.site.hang_up()
        cleared = [self.clear_away(x, is_for_good=not x.was_stopped) for x in members]
        for error in await asyncio.gather(*cleared, return_exceptions=True):
            if error:
                raise error
        await self._run.slot.stand_ins.site.settle()

    def end_life(self) -> list[Life]:
        """What each process did in it."""
        for member in self._open:
            member.witness.hold.release()
            self._take_part(member)
        parts, self._parts = self._parts, []
        return parts

    def _take_part(self, member: Member) -> Life:
        if member.journal.unlike_cold:
            raise CannotFork(member.journal.unlike_cold)
        part, attempts = member.take_part(self._run.scenario)
        self._run.ledger.add(member.journal.number, member.journal.process, attempts)
        self._parts.append(part)
        return part


def _note_hold(member: Member, first: asyncio.Future[Member]) -> None:
    """Replicas pass the same points, and a fault strikes and lets go only the first."""
    hold = member.witness.hold
    if not first.done():
        first.set_result(member)
    elif hold.is_held and not hold.is_doomed:
        hold.release()


class _Insight:
    """What the client that drillkit plays knows of its server, and of the system behind it."""

    def __init__(self, members: Members, server: Member, run: TrialRun) -> None:
        self._members, self._server, self._run = members, server, run

    def activity(self) -> object:
        journals = [each.journal for each in self._members.workers]
        is_at_work = any(each.is_at_work for each in journals)
        return None if is_at_work else self._run.activity.so_far(journals)

    def reach(self, point: Point) -> bool:
        was_doomed = (witness := self._server.witness).is_doomed
        witness.reach(point)
        return witness.is_doomed and not was_doomed

    def forget_points(self) -> None:
        for member in self._members:
            member.journal.forget_points()

    async def wait_for_the_others(self) -> None:
        self._server.is_ready = True
        await self._members.all_are_up.wait()

    async def come_to_rest(self) -> None:
        if self._server is self._members.asked:
            self._members.has_asked_to_rest = True
        await self._members.may_ask_for_the_outcome.wait()
