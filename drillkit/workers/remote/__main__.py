"""The program in the runner container: a pool that takes its orders from standard input.

The end of that input means that the caller has finished or gone. All is then cleared away.
"""

import asyncio
import contextlib
import logging
import os
import pickle
import sys
import threading
import traceback
from collections import defaultdict
from pathlib import Path

from drillkit.common.errors import SetupError, as_setup_errors
from drillkit.common.log import log
from drillkit.llm.recording.cassette import Cassette, Key
from drillkit.ownership.claim import OwnContainer
from drillkit.records.base import Record
from drillkit.records.events import Event, LifePrinted, LifeStarted
from drillkit.runtimes.engine import connect, engine_errors
from drillkit.workers.local_pool import LocalPool
from drillkit.workers.pool_setup import Placement, equip
from drillkit.workers.remote.container import SOCKET_VARIABLE, VOLUME, cassettes_of
from drillkit.workers.remote.image import TARGET_ENVIRONMENT
from drillkit.workers.remote.messages import Failed, Logged, Open, Opened, Ran, Run, Shown, Spent

_IDLE_SECONDS = 3600  # A caller whose network has gone cannot hang up.


class _Replies(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._file = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # What a library prints must not pass for a reply.

    def send(self, reply: Record) -> None:
        assert self.lock
        with self.lock, contextlib.suppress(BrokenPipeError):
            self._file.write(reply.model_dump_json().encode() + b"\n")
            self._file.flush()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Logged(level=record.levelno, text=record.getMessage()))

    def show(self, event: Event) -> None:
        if isinstance(event, LifeStarted | LifePrinted):
            self.send(Shown(event=event))


class _Server:
    def __init__(self, opening: Open, replies: _Replies) -> None:
        self._opening, self._replies = opening, replies
        self._orders: asyncio.Queue[Run] = asyncio.Queue()
        self._trials: set[asyncio.Task[None]] = set()
        self._told: defaultdict[Path, int] = defaultdict(int)
        cassettes = cassettes_of(opening.project, opening.options)
        self._known: dict[Path, set[Key]] = {x: {*Cassette(x).recordings} for x in cassettes}

    async def serve(self) -> None:
        opening, task = self._opening, asyncio.current_task()
        reading = task, asyncio.get_running_loop()
        threading.Thread(target=self._read_orders, args=reading, daemon=True).start()
        placement = Placement(_own_container(opening), opening.images, opening.secrets)
        async with equip(
            opening.project, opening.options, opening.redaction_key, self._replies.show, placement
        ) as equipment:
            pool = equipment.pool(opening.options)
            self._replies.send(Opened(fingerprint=pool.fingerprint, capacity=pool.capacity))
            try:
                async with asyncio.TaskGroup() as trials:
                    while order := await self._next_order():
                        self._trials.add(trial := trials.create_task(self._run(pool, order)))
                        trial.add_done_callback(self._trials.discard)
            finally:
                self._tell_spending(pool)

    def _read_orders(self, serving: asyncio.Task[None], loop: asyncio.AbstractEventLoop) -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError, OSError):
            while True:
                loop.call_soon_threadsafe(self._orders.put_nowait, pickle.load(sys.stdin.buffer))
        loop.call_soon_threadsafe(serving.cancel)

    async def _next_order(self) -> Run | None:
        while True:
            was_idle = not self._trials
            with contextlib.suppress(TimeoutError):
                return await asyncio.wait_for(self._orders.get(), _IDLE_SECONDS)
            if was_idle:
                return None

    async def _run(self, pool: LocalPool, order: Run) -> None:
        reply: Record
        try:
            with as_setup_errors():
                history = await pool.run(order.trial, order.limit_seconds, order.cold)
            reply = Ran(
                number=order.number,
                history=history,
                capacity=pool.capacity,
                cold_because=pool.forking.ruled_out_because,
                left_out=tuple((*program, x) for program, x in pool.forking.left_out.items()),
            )
        except SetupError as error:
            reply = Failed(number=order.number, message=str(error))
        self._tell_spending(pool)
        self._replies.send(reply)

    def _tell_spending(self, pool: LocalPool) -> None:
        """An answer that was paid for must reach the caller's cassette, however the drill ends."""
        calls, counts = pool.spending
        recorded = {}
        for path in (each for each, count in counts.items() if count != self._told[each]):
            now, known = Cassette(path).recordings, self._known[path]
            recorded[path] = tuple(each for key, each in now.items() if key not in known)
            self._known[path], self._told[path] = {*now}, counts[path]
        if calls:
            self._replies.send(Spent(upstream_calls=calls, recorded=recorded))


def _own_container(opening: Open) -> OwnContainer:
    try:
        with engine_errors():
            facts = connect().api.inspect_container(opening.container)
    except SetupError as error:
        raise SetupError(
            f"the engine cannot be reached ({error}). Set {SOCKET_VARIABLE} to the "
            "path of the engine's socket on the machine that the engine runs on."
        ) from None
    (source,) = (x["Source"] for x in facts["Mounts"] if x["Destination"] == str(VOLUME))
    return OwnContainer(facts["Id"], facts["Image"], opening.drill, VOLUME, Path(source))


def main() -> None:
    replies = _Replies()
    opening: Open = pickle.load(sys.stdin.buffer)
    os.environ["PATH"] = f"{TARGET_ENVIRONMENT / 'bin'}:{os.environ['PATH']}"
    os.environ.update(opening.variables)
    log.setLevel(opening.log_level)
    log.addHandler(replies)
    try:
        with as_setup_errors(), contextlib.suppress(asyncio.CancelledError):
            asyncio.run(_Server(opening, replies).serve())
    except SetupError as error:
        replies.send(Failed(message=str(error)))
    except Exception:
        traceback.print_exc()
    os._exit(0)  # A thread may still wait for an order, and Python would abort over that.


if __name__ == "__main__":
    main()
