"""Plays the client of a server target, through all the lives of one trial."""

import asyncio
import contextlib
import json
from collections import Counter
from collections.abc import Mapping
from http import HTTPStatus
from typing import Protocol
from urllib.parse import quote

from pydantic import JsonValue

from drillkit.common.wording import brief
from drillkit.probe.approvals import Approvals
from drillkit.records.paths import Decision
from drillkit.records.points import OUTSIDE, OWN_NAME, Point, PointKind
from drillkit.runtimes.deadline import pause, wait_for_first
from drillkit.scenario.keys.server import Fetch, Order, Request, Server
from drillkit.scenario.templates import expand
from drillkit.target.exchange import Exchange, LetDown, Reply, fits

START_SECONDS = 120
QUIET_SECONDS = 0.25
_POLL_SECONDS = 0.02
_NOT_LOGGED_IN = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class Insight(Protocol):
    """What drillkit knows of a life that a real client would not."""

    def activity(self) -> object:
        """Changes as the server works. None while a graph runs."""

    def reach(self, point: Point) -> bool:
        """Whether the life is to be killed there."""

    def forget_points(self) -> None:
        """Those that the life has passed so far are not to be killed at."""

    async def wait_for_the_others(self) -> None:
        """The server is ready. This returns once the other processes of its system are."""

    async def come_to_rest(self) -> None:
        """Returns once all work is over."""


async def fall_quiet(server: Insight) -> object:
    while True:
        if (before := server.activity()) is None:
            await asyncio.sleep(_POLL_SECONDS)
            continue
        await pause(QUIET_SECONDS)
        if server.activity() == before:
            return before


class Client:
    def __init__(self, spec: Server, offers: Mapping[str, str], choices: Mapping[str, str]) -> None:
        self._approvals = Approvals(choices)
        self._spec, self._exchange = spec, Exchange(spec, offers)
        self._prepared = 0
        """A count of the requests under `setup`."""
        self._sent = self._answered = 0
        """Counts of the requests under `start`."""
        self._last_start: Reply | None = None
        self.sent_twice = ""
        """The request of a point, for a fault to set."""
        self._repeat: Order | None = None
        self.waiting_for = ""
        self.approvals = 0
        """How many the server has accepted in this life."""

    @property
    def has_requests(self) -> bool:
        return bool(self._spec.start)

    @property
    def is_owed_a_reply(self) -> bool:
        return self._answered < self._sent

    @property
    def progress(self) -> object:
        """All that it would take along to a server that was started again."""
        answers = len(self._approvals.decisions), self.approvals
        return self._prepared, self._sent, self._answered, answers, self._exchange.memory

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return tuple(map(Decision.model_validate, self._approvals.decisions))

    @property
    def credentials(self) -> set[str]:
        return self._exchange.credentials

    async def see_through(self, host: str, port: int, server: Insight) -> JsonValue:
        """Returns the outcome."""
        self._server, self.approvals = server, 0
        self._occurrences: Counter[str] = Counter()
        self._may_log_in_again, self._is_restarted = False, self._prepared > 0
        async with self._exchange.connected_to(host, port):
            await self._become_ready(host, port)
            await server.wait_for_the_others()
            await self._set_up()
            await self._start_or_recover()
            outcome = self._spec.outcome
            if outcome and outcome.until:
                await self._follow(outcome)
            if await self._send_again() and outcome and outcome.until:
                await self._follow(outcome)
            self.waiting_for = "the server's work to end"
            await server.come_to_rest()
            if outcome:
                return self._required(await self._send(outcome)).body
            last = self._last_start
            # A stream's events rightly differ after a resume.
            if last and self._spec.compares_start and not last.is_whole_stream:
                return last.body if isinstance(last.body, dict | list) else None
            return None

    async def _become_ready(self, host: str, port: int) -> None:
        self.waiting_for = f"the server to listen on port {self._spec.port}"

        async def knock() -> None:
            while not await self._is_ready(host, port):
                await asyncio.sleep(_POLL_SECONDS)

        knocking = asyncio.create_task(knock())
        try:
            await wait_for_first([knocking], START_SECONDS)
            if not knocking.done():
                raise LetDown(f"kept its client waiting {START_SECONDS} s for {self.waiting_for}")
        finally:
            knocking.cancel()

    async def _is_ready(self, host: str, port: int) -> bool:
        with contextlib.suppress(OSError, LetDown):
            (await asyncio.open_connection(host, port))[1].close()
            if not self._spec.ready:
                return True
            reply = await self._send(Fetch(path=self._spec.ready))
            self.waiting_for = f"the server to be ready; it {self._exchange.in_words(reply)}"
            return reply.is_ok
        return False

    async def _set_up(self) -> None:
        """Once a trial. Only a restarted server has an excuse for not knowing its client."""
        if not (orders := self._spec.setup[self._prepared :]):
            self._may_log_in_again = any(order.login for order in self._spec.setup)
            return
        for order in orders:
            self._accept(order, await self._send(order), is_of_the_job=False)
            self._prepared += 1
        self._server.forget_points()

    async def _start_or_recover(self) -> None:
        """Like any client, it repeats what got no answer, unless it has a way to recover."""
        start, recover = self._spec.start, self._spec.recover
        if (
            self._sent == len(start)
            and recover
            and self._exchange.can_fill([x.texts for x in recover])
        ):
            for order in recover:
                reply = await self._send(order)
                if reply.status == HTTPStatus.NOT_FOUND and self._answered < len(start):
                    break  # The job never began.
                self._accept(order, reply)
            else:
                return
        for order in start[self._answered :]:
            self._sent = self._answered + 1
            self._last_start = await self._give(order)
            self._answered += 1

    async def _follow(self, outcome: Fetch) -> None:
        approvals, answered_at, quiet_at = self._spec.approvals, None, None
        while True:
            activity = self._server.activity()
            reply = await self._send(outcome)
            self.waiting_for = f"the outcome; the server last {self._exchange.in_words(reply)}"
            # Work that runs in the background may not have stored anything yet.
            if reply.status != HTTPStatus.NOT_FOUND:
                self._exchange.remember(self._required(reply).body)
                if any(fits(reply.body, pattern) for pattern in outcome.until):
                    return
            fitting = [x for x, each in enumerate(approvals) if fits(reply.body, each.when)]
            if not fitting or activity in (None, answered_at):
                await asyncio.sleep(_POLL_SECONDS)
            elif answered_at and activity != quiet_at:
                # The reply may still show the question that has been answered.
                quiet_at = await fall_quiet(self._server)
            else:
                answered_at = activity
                chosen = self._approvals.choose(OWN_NAME, json.dumps(reply.body), None, fitting)
                await self._give(approvals[chosen])
                self.approvals += 1

    async def _send_again(self) -> bool:
        """Its sender takes any answer, and learns nothing from it."""
        if not (order := self._repeat):
            return False
        await fall_quiet(self._server)
        self._repeat, self.sent_twice = None, ""
        await self._send(order.model_copy(update={"capture": {}}))
        return True

    async def _give(self, order: Order) -> Reply:
        """This passes the point at which the server has handled it, and its reply is lost."""
        reply = await self._send(order)
        path = quote(expand(order.path, lambda _: "_").partition("?")[0])
        self._occurrences[request := f"{OWN_NAME}:{order.verb}:{path}"] += 1
        suffix = f"#{self._occurrences[request]}" * (self._occurrences[request] > 1)
        self._repeat = order if request + suffix == self.sent_twice else self._repeat
        if self._server.reach(Point(PointKind.APPLIED, OUTSIDE, request + suffix)):
            raise LetDown("was killed")
        self._accept(order, reply)
        return reply

    def _accept(self, order: Order, reply: Reply, is_of_the_job: bool = True) -> None:
        """`${reply.id}` is the job's, and not that of the user who was registered for it."""
        if reply.status in order.also_ok:
            return
        self._required(reply)
        if order.until and not any(fits(reply.body, pattern) for pattern in order.until):
            awaited = " or ".join(map(brief, order.until))
            raise LetDown(f"never sent {awaited}: it {self._exchange.in_words(reply)}")
        if missed := reply.missed:
            raise LetDown(f"gave no {missed[0]} to capture: it {self._exchange.in_words(reply)}")
        if is_of_the_job:
            self._exchange.remember(reply.body)

    async def _send(self, request: Request) -> Reply:
        """Like any client, it logs in again when a restarted server has forgotten its session."""
        if isinstance(request, Order):
            self.waiting_for = f"the answer to {request.title}"
        reply = await self._exchange.send(request)
        if reply.status not in _NOT_LOGGED_IN or not self._may_log_in_again:
            return reply
        self._may_log_in_again = False
        for order in (each for each in self._spec.setup if each.login):
            self._accept(order, await self._send(order), is_of_the_job=False)
        return await self._send(request)

    def _required(self, reply: Reply) -> Reply:
        if reply.is_ok:
            return reply
        has_no_login = self._spec.setup and not any(each.login for each in self._spec.setup)
        is_forgotten = has_no_login and self._is_restarted and reply.status in _NOT_LOGGED_IN
        hint = " (if its clients would log in again, give that request `login: true`)"
        raise LetDown(self._exchange.in_words(reply) + hint * bool(is_forgotten))
