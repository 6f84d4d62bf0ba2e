"""The caller's side: starts the runner container, and hands it trials."""

import asyncio
import contextlib
import itertools
import os
import threading
from collections import Counter
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.common.wording import last_lines
from drillkit.llm.recording.cassette import Cassette
from drillkit.options import Options
from drillkit.ownership.claim import open_claim
from drillkit.ownership.names import VOUCHING
from drillkit.records.events import Listener, Preparing
from drillkit.records.history import History, Trial
from drillkit.redact import secrets_of
from drillkit.runtimes.engine import ask_engine, connect, engine_errors
from drillkit.scenario.schema import Project
from drillkit.target.target import ALWAYS_PASSED, images_of
from drillkit.trial.inspection import require_unused
from drillkit.workers.ctrl_c import stopping_at_once
from drillkit.workers.forking import Forking
from drillkit.workers.remote import messages
from drillkit.workers.remote.container import RunnerContainer
from drillkit.workers.remote.image import ImageBuilder
from drillkit.workers.remote.locks import find_lock
from drillkit.workers.remote.pythons import needs_a_python, on_one_python
from drillkit.workers.runner import Spending

_CLEARING_UP_SECONDS = 20
_ENGINE_SECONDS = 900  # An image of libraries takes long to store, and a folder to send.
_OF_THIS_MACHINE = ("PATH", "HOME", "TMPDIR", "PYTHONPATH", "XDG_CACHE_HOME", "DOCKER_HOST")


class RemotePool:
    runtime = "docker"

    def __init__(
        self, container: RunnerContainer, reason: str, options: Options, listen: Listener
    ) -> None:
        self.reason, self.fingerprint, self.capacity = reason, "", options.jobs
        self.forking = Forking(not options.cold)
        self._container, self._listen = container, listen
        self._loop, self._numbers = asyncio.get_running_loop(), itertools.count()
        self._upstream_calls, self._recorded = 0, Counter[Path]()
        self._opened = self._loop.create_future()
        self._running: dict[int, asyncio.Future[History]] = {}
        self._ended: asyncio.Future[Exception] = self._loop.create_future()
        self._sender = ThreadPoolExecutor(1)  # so that orders do not mix
        threading.Thread(target=self._read_replies, daemon=True).start()

    @property
    def spending(self) -> Spending:
        return Spending(self._upstream_calls, self._recorded)

    async def open(self, opening: messages.Open) -> None:
        await self._ask(opening, self._opened)

    async def run(self, trial: Trial, limit_seconds: float, cold: bool) -> History:
        number, cold = next(self._numbers), cold or not self.forking.is_on
        self._running[number] = history = asyncio.Future[History]()
        try:
            await self._ask(messages.Run(number, trial, limit_seconds, cold), history)
            return history.result()
        finally:
            del self._running[number]

    async def aclose(self) -> None:
        """The runner then clears up, and tells what it has yet to."""
        self._container.hang_up()
        await asyncio.wait([self._ended], timeout=_CLEARING_UP_SECONDS)
        self._sender.shutdown(wait=False)

    async def _ask(self, order: object, answer: asyncio.Future[Any]) -> None:
        with contextlib.suppress(OSError):  # The end of its replies says more.
            await self._loop.run_in_executor(self._sender, self._container.order, order)
        await asyncio.wait([answer, self._ended], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise self._ended.result()

    def _read_replies(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            for line in self._container.replies():
                self._loop.call_soon_threadsafe(self._take_line, line)
            said = last_lines(self._container.last_words.decode(errors="replace"))
            words = "drillkit's container has ended, or the engine has gone away"
            self._loop.call_soon_threadsafe(
                self._end, SetupError(words + f":\n{said}" * bool(said))
            )

    def _take_line(self, line: bytes) -> None:
        try:
            self._take(messages.REPLY.validate_json(line))
        except Exception as error:  # It is for the drill's task to raise.
            self._end(error)

    def _take(self, reply: messages.Reply) -> None:
        match reply:
            case messages.Opened():
                self.fingerprint, self.capacity = reply.fingerprint, reply.capacity
                self._opened.set_result(None)
            case messages.Ran() if reply.number in self._running:
                self.capacity = reply.capacity
                self.forking.left_out |= {(build, x): y for build, x, y in reply.left_out}
                if reply.cold_because:
                    self.forking.rule_out(reply.cold_because)
                self._running[reply.number].set_result(reply.history)
            case messages.Failed(number=None):
                self._end(SetupError(f"in drillkit's container on the engine, {reply.message}"))
            case messages.Failed(number=int(number)) if number in self._running:
                self._running[number].set_exception(SetupError(reply.message))
            case messages.Spent():
                self._upstream_calls = reply.upstream_calls
                for path, recordings in reply.recorded.items():
                    Cassette(path).add(recordings)
                    self._recorded[path] += len(recordings)
            case messages.Shown():
                self._listen(reply.event)
            case messages.Logged():
                log.log(reply.level, "%s", reply.text)

    def _end(self, reason: Exception) -> None:
        if not self._ended.done():
            self._ended.set_result(reason)


@contextlib.asynccontextmanager
async def open_remote_pool(
    project: Project, options: Options, redaction_key: bytes, listen: Listener, because: str
) -> AsyncIterator[RemotePool]:
    """`because` is why the engine cannot be used from here."""
    require_unused(options.keep_workspace)
    lock = find_lock(project.folder) if needs_a_python(project) else None
    secrets, project = secrets_of(project), on_one_python(project)
    with stopping_at_once():
        images = images_of(project)
    async with contextlib.AsyncExitStack() as stack:
        client = stack.enter_context(contextlib.closing(connect()))
        client.api.timeout = _ENGINE_SECONDS
        claim = stack.enter_context(open_claim())
        labels = claim.join_the_engine() | VOUCHING
        builder = ImageBuilder(client, labels, lambda words: listen(Preparing(words)))
        image = await builder.build(project, lock)
        with stopping_at_once(), engine_errors():
            container = RunnerContainer(client, image, labels)
            stack.callback(container.remove)
            container.send_files(project, options)
            container.start()
        reason = f"with drillkit in a container, since {because}"
        reason += f"; libraries from {lock.file.name}" if lock else ""
        pool = RemotePool(container, reason, options, listen)
        stack.push_async_callback(pool.aclose)
        if options.keep_workspace:
            stack.push_async_callback(ask_engine, container.fetch, options.keep_workspace)
        await pool.open(
            messages.Open(
                project=project,
                options=options,
                redaction_key=redaction_key,
                secrets=secrets,
                variables=_variables(project),
                images=images,
                container=container.id,
                drill=claim.name,
                log_level=log.getEffectiveLevel(),
            )
        )
        yield pool


def _variables(project: Project) -> dict[str, str]:
    """Only those that the scenario names."""
    scenario = project.scenario
    passed = [name for each in scenario.targets for name in each.pass_env]
    if own := sorted({*passed}.intersection(_OF_THIS_MACHINE)):
        raise SetupError(
            f"target.pass_env names {own[0]}, whose paths that engine does not have; "
            "give it a value under target.env"
        )
    names = (*ALWAYS_PASSED, *passed, *scenario.callers_variables)
    return {name: os.environ[name] for name in names if name in os.environ}
