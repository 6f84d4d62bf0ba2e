"""Waits on one life of a system, and tells how it ended."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any, NamedTuple

from drillkit.common.wording import status
from drillkit.records.history import Ending
from drillkit.records.points import Point
from drillkit.runtimes.base import RunningLife
from drillkit.runtimes.deadline import wait_for_first
from drillkit.target.exchange import LetDown
from drillkit.trial.aim import Hold
from drillkit.trial.endings import LAST_WORDS_SECONDS, End, kill_child
from drillkit.trial.rest import QUIET_SECONDS, Rest
from drillkit.trial.system.member import Member
from drillkit.trial.system.members import Members
from drillkit.trial.trial_run import TrialRun

_MOST_RESTARTS = 3
_PATIENCE = 0.2  # of the time limit; by default, a whole baseline and two seconds
_WORKED_ON = (
    "a process went on working after it had seemed idle; under target.quiet, give the longest "
    "pause in its work"
)


class Trouble(NamedTuple):
    ending: Ending
    words: str
    """They follow the target's name."""
    member: Member | None = None
    is_the_clients: bool = False


class SystemMonitor:
    """To a fault it is a `LifeMonitor`, whose process is the one at the point."""

    def __init__(
        self, members: Members, rest: Rest, run: TrialRun, must_end: Callable[[], object]
    ) -> None:
        self._members, self._rest, self._run, self._must_end = members, rest, run, must_end
        self._restarts = 0
        self._end: End | None = None
        self.was_struck = False
        self.trouble: Trouble | None = None
        self.killed: Member | None = None
        """The one that the life ended with, while the others live on."""
        self.problems: list[str] = []
        self._story = asyncio.create_task(self._see_through())

    @property
    def hold(self) -> Hold:
        return self._target.witness.hold

    @property
    def process(self) -> RunningLife:
        return self._target.started.result()

    @property
    def is_done(self) -> bool:
        return self._story.done()

    @property
    def _struck(self) -> Member | None:
        one_holds = self._members.one_holds
        held = (each for each in self._members if each.witness.hold.is_held)
        return one_holds.result() if one_holds.done() else next(held, None)

    @property
    def _aimed_at(self) -> Member | None:
        """A kill that is aimed by the clock finds none that holds."""
        return next((each for each in self._members.workers if each.is_aimed_at), None)

    @property
    def _target(self) -> Member:
        return self._struck or self._aimed_at or next(iter(self._members))

    async def wait(self, seconds: float | None = None) -> bool:
        """Until one holds at the aim, all is done, or the time is up. Returns whether one holds."""
        holds = [] if self._struck else [self._members.one_holds]
        if not self.hold.is_held:
            await self._wait([self._story, *holds], seconds or self._run.limit_seconds)
        return self.hold.is_held

    async def wait_for_exit(self, seconds: float) -> None:
        await self._wait([self._target.exited], seconds)

    async def kill_child(self, point: Point) -> bool:
        return await kill_child(self.process, self._target.journal, point)

    async def _wait(self, futures: list[Any], seconds: float) -> None:
        await wait_for_first(futures, seconds, lambda: self._run.ledger.waits_upstream > 0)

    async def close(self) -> None:
        self._story.cancel()
        await asyncio.wait([self._story])

    async def end(self, is_a_kill: bool = False) -> End:
        self._end = self._end or await self._finish(is_a_kill or self.hold.is_doomed)
        return self._end

    async def _finish(self, is_a_kill: bool) -> End:
        if is_a_kill and not (self._struck or self._aimed_at):
            is_a_kill = await self.wait()  # Its process does not run now, and no other is to die.
        was_done, target, members = self._story.done(), self._target, self._members
        await self.close()
        if was_done:
            self._story.result()
        if is_a_kill or (self._struck and target.has_failed):
            return await self._end_with(target)
        waiting = self._awaited
        await members.stop_all()
        if not was_done:
            self.trouble = Trouble(Ending.TIMED_OUT, waiting)
        if not (trouble := self.trouble):
            return End(Ending.EXITED, 0)
        failed = trouble.member if trouble.member and trouble.member.has_failed else None
        return End(trouble.ending, failed.exited.result() if failed else 0, failure=trouble.words)

    async def _end_with(self, target: Member) -> End:
        is_doomed = target.witness.is_doomed
        await target.stop()
        if target.requests and self._members.clients[target.instance.process].is_owed_a_reply:
            # It may have left the server just before the kill.
            await asyncio.wait([target.requests], timeout=LAST_WORDS_SECONDS)
        await self._members.clear_away(target)
        self.killed, exit_status = target, target.exited.result()
        if target.was_stopped and exit_status == -signal.SIGKILL:
            return End(Ending.KILLED, exit_status)
        return End(Ending.KILL_MISSED if is_doomed else Ending.EXITED, exit_status)

    async def _see_through(self) -> None:
        members = self._members
        # As a person would, the client waits until the system is up.
        while not members.all_are_up.is_set():
            if not await self._goes_on():
                return
            if self._rest.is_idle and members.is_complete:
                members.all_are_up.set()
        members.start_the_client()
        if not await self._come_to_rest():
            return
        if self._run.trial.name.startswith("baseline-1"):
            await self._check_the_rest()
        members.may_ask_for_the_outcome.set()
        if (asked := members.asked) and asked.requests:
            await asyncio.wait([asked.requests])
        self.trouble = self._trouble_of_the_client()

    async def _come_to_rest(self) -> bool:
        """Returns whether the client is through and all work is over."""
        rest, awaited = self._rest, None
        while await self._goes_on():
            if awaited != (awaited := self._awaited):
                rest.disturb()  # What the client did last may be news to the others.
            if not (rest.is_idle and self._members.is_complete):
                continue
            if not awaited:
                return True
            # With no kill, a client may take as long as it likes over work of its own.
            is_late = self._is_after_a_strike and rest.seconds > self._run.limit_seconds * _PATIENCE
            if is_late or ((client := self._members.client) and rest.waits_in_vain(client.witness)):
                self.trouble = Trouble(Ending.TIMED_OUT, awaited, self._members.client, True)
                break
        return False

    async def _check_the_rest(self) -> None:
        """One baseline waits on, since a rest that is taken too early would hide the job's end."""
        if self._run.scenario.target.quiet:
            return
        rest = self._rest
        while (before := rest.seconds) < QUIET_SECONDS and self._members.workers:
            await rest.tick()
            if rest.seconds < before:
                self.problems.append(_WORKED_ON)
                return

    async def _goes_on(self) -> bool:
        """Waits a moment, in which it does what a supervisor and the clock would."""
        await self._rest.tick()
        if self.hold.is_held or self._members.start_those_due():
            self._rest.disturb()
            return True
        for member in self._members:
            if not member.started.done():
                self._rest.disturb()  # A slow start is no silence.
            if member.has_failed and not member.instance.is_client:
                return await self._restart(member)
            if member.exited.done() and self._run.ledger.is_running(member.witness):
                # What it still holds at a service is a dead one's now.
                await self._run.slot.stand_ins.site.hang_up_on(member.witness)
            if not (member.is_ready or member.exited.done()) and (words := _let_down(member)):
                self.trouble = Trouble(Ending.EXITED, words, member)
                return False
        await self._rest.outlast_a_lease()
        return not self._must_end()

    async def _restart(self, failed: Member) -> bool:
        """After a kill, it may fail on what the dead one held, until that has run out."""
        run = self._run
        is_excused = self._is_after_a_strike and self._restarts < _MOST_RESTARTS
        if not is_excused or failed is self._struck:
            words = f"lost {failed.title}, which {status(failed.exited.result())}"
            self.trouble = Trouble(Ending.EXITED, words, failed)
            return False
        self._restarts += 1
        await asyncio.shield(self._members.clear_away(failed))
        await run.slot.stand_ins.outlast_next_lease(run.ledger)
        self._members.start(failed.instance)
        self._rest.disturb()
        return True

    @property
    def _is_after_a_strike(self) -> bool:
        return bool(self._run.lives) or self.was_struck

    @property
    def _awaited(self) -> str:
        """What a client still waits for, if anything, in words that follow the target's name."""
        members = self._members
        asked, client = members.asked, members.client
        if asked and asked.requests and not (asked.requests.done() or members.has_asked_to_rest):
            return f"its client waited for {members.clients[asked.instance.process].waiting_for}"
        return "its client had not exited" * bool(client and not client.exited.done())

    def _trouble_of_the_client(self) -> Trouble | None:
        asked, client = self._members.asked, self._members.client
        if asked and (words := _let_down(asked)):
            return Trouble(Ending.EXITED, words, asked, True)
        if client and client.has_failed:
            words = f"had a client that {status(client.exited.result())}"
            return Trouble(Ending.EXITED, words, client, True)
        return None


def _let_down(server: Member) -> str:
    """How it has let down the client that drillkit plays, if it has."""
    requests = server.requests
    error = (
        requests.exception() if requests and requests.done() and not requests.cancelled() else None
    )
    if error and not isinstance(error, LetDown):
        raise error
    return str(error or "")
