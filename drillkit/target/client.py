"""Plays the client of a server target, through all the lives of one trial."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Mapping
from http import HTTPStatus
from typing import NamedTuple, Protocol
from urllib.parse import quote

import aiohttp
from pydantic import JsonValue

from drillkit.common.wording import brief
from drillkit.records.points import OUTSIDE, OWN_NAME, Point, PointKind
from drillkit.runtimes.deadline import pause, wait_for_first
from drillkit.scenario.keys.server import REPLY, Fetch, Order, Server
from drillkit.scenario.templates import as_text, expand, field_of, fill, references
from drillkit.services.bodies import read_whole
from drillkit.services.content import content_of

START_SECONDS = 120
QUIET_SECONDS = 0.25
_POLL_SECONDS = 0.02


class LetDown(Exception):
    """The message follows the server's name."""


class Insight(Protocol):
    """What drillkit knows of a life that a real client would not."""

    def activity(self) -> object:
        """Changes as the server works. None while a graph runs."""

    def reach(self, point: Point) -> bool:
        """Whether the life is to be killed there."""


class _Reply(NamedTuple):
    request: str
    status: int
    body: JsonValue

    @property
    def is_ok(self) -> bool:
        return self.status < 400

    @property
    def in_words(self) -> str:
        return f"answered {self.request} with {self.status} {brief(self.body, 200)}"


class Client:
    def __init__(self, spec: Server, offers: Mapping[str, str]) -> None:
        self._spec, self._offers = spec, offers
        self._replied: dict[str, JsonValue] = {}
        self._sent = self._answered = 0
        """Counts of the requests under `start`."""
        self._last_start: JsonValue = None
        self.waiting_for = ""
        self.approvals = 0
        """How many the server has accepted in this life."""

    @property
    def is_owed_a_reply(self) -> bool:
        return self._answered < self._sent

    async def see_through(self, host: str, port: int, server: Insight) -> JsonValue:
        """Returns the outcome."""
        self._server, self.approvals = server, 0
        self._occurrences: Counter[str] = Counter()
        async with aiohttp.ClientSession(
            f"http://{host}:{port}",
            headers={"Host": f"localhost:{self._spec.port}"},
            timeout=aiohttp.ClientTimeout(),
            # A connection that is used again would be retried, unseen, if it broke.
            connector=aiohttp.TCPConnector(force_close=True),
        ) as self._session:
            await self._become_ready(host, port)
            await self._start_or_recover()
            outcome = self._spec.outcome
            if outcome and outcome.until:
                await self._follow(outcome)
            self.waiting_for = "the server's work to end"
            await self._fall_quiet()
            if outcome:
                return _required(await self._send(outcome)).body
            # A stream's text rightly differs after a resume.
            is_compared = self._spec.compares_start and isinstance(self._last_start, dict | list)
            return self._last_start if is_compared else None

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
            self.waiting_for = f"the server to be ready; it {reply.in_words}"
            return reply.is_ok
        return False

    async def _start_or_recover(self) -> None:
        """Like any client, it repeats what got no answer, unless it has a way to recover."""
        start, recover = self._spec.start, self._spec.recover
        if self._sent == len(start) and recover and all(map(self._can_fill, recover)):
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
        answered_at = quiet_at = None
        while True:
            activity = self._server.activity()
            reply = await self._send(outcome)
            self.waiting_for = f"the outcome; the server last {reply.in_words}"
            # Work that runs in the background may not have stored anything yet.
            if reply.status != HTTPStatus.NOT_FOUND:
                self._remember(_required(reply))
                if any(_fits(reply.body, pattern) for pattern in outcome.until):
                    return
            approval = next((x for x in self._spec.approvals if _fits(reply.body, x.when)), None)
            if not approval or activity in (None, answered_at):
                await asyncio.sleep(_POLL_SECONDS)
            elif answered_at and activity != quiet_at:
                # The reply may still show the question that has been answered.
                quiet_at = await self._fall_quiet()
            else:
                answered_at = activity
                await self._give(approval)
                self.approvals += 1

    async def _fall_quiet(self) -> object:
        while True:
            if (before := self._server.activity()) is None:
                await asyncio.sleep(_POLL_SECONDS)
                continue
            await pause(QUIET_SECONDS)
            if self._server.activity() == before:
                return before

    async def _give(self, order: Order) -> JsonValue:
        """This passes the point at which the server has handled it, and its reply is lost."""
        reply = await self._send(order)
        path = quote(expand(order.path, lambda _: "_").partition("?")[0])
        self._occurrences[request := f"{OWN_NAME}:{order.method or 'POST'}:{path}"] += 1
        suffix = f"#{self._occurrences[request]}" * (self._occurrences[request] > 1)
        if self._server.reach(Point(PointKind.APPLIED, OUTSIDE, request + suffix)):
            raise LetDown("was killed")
        self._accept(order, reply)
        return reply.body

    def _accept(self, order: Order, reply: _Reply) -> None:
        if reply.status not in order.also_ok:
            self._remember(_required(reply))

    def _remember(self, reply: _Reply) -> None:
        """A field keeps its first value, so that a later `id` does not hide the job's."""
        if isinstance(reply.body, dict):
            self._replied = reply.body | {k: v for k, v in self._replied.items() if v is not None}

    async def _send(self, request: Order | Fetch) -> _Reply:
        is_fetch = isinstance(request, Fetch)
        method = request.method or ("GET" if is_fetch and request.body is None else "POST")
        path = expand(request.path, lambda name: quote(as_text(self._value(name)), safe=""))
        headers = {k: as_text(fill(text, self._value)) for k, text in request.headers.items()}
        body, name = fill(request.body, self._value), f"{method} {request.path}"
        if not is_fetch:
            self.waiting_for = f"the answer to {name}"
        try:
            async with self._session.request(method, path, json=body, headers=headers) as reply:
                data = await read_whole(reply.content, f"the server's reply to {name}")
                return _Reply(name, reply.status, content_of(data))
        except aiohttp.ClientError:
            raise LetDown(f"dropped the connection during {name}") from None

    def _can_fill(self, request: Order) -> bool:
        return all(self._look_up(name) is not None for name in references(request.texts))

    def _look_up(self, name: str) -> JsonValue:
        return self._offers.get(name) or field_of({REPLY: self._replied}, name)

    def _value(self, name: str) -> JsonValue:
        if (value := self._look_up(name)) is None:
            raise LetDown(f"gave no value for ${{{name}}}; its replies hold {brief(self._replied)}")
        return value


def _required(reply: _Reply) -> _Reply:
    if not reply.is_ok:
        raise LetDown(reply.in_words)
    return reply


def _fits(value: JsonValue, pattern: JsonValue) -> bool:
    """An object fits if it has the pattern's fields, and a list if it has its items."""
    if isinstance(pattern, dict) and isinstance(value, dict):
        return all(key in value and _fits(value[key], part) for key, part in pattern.items())
    if isinstance(pattern, list) and isinstance(value, list) and pattern:
        return all(any(_fits(item, part) for item in value) for part in pattern)
    return value == pattern
