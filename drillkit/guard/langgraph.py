"""The guard, bound to LangGraph."""

import asyncio
import contextlib
import dataclasses
import inspect
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from . import nodes
from .decision import Action, Decision, Held, Policy
from .effects import Applied, Delivery, Effects, Name
from .naming import USES, Use
from .record import Record, merge
from .sealing import GuardError, seal
from .store import Store
from .threads import FIELD, UNSEEN_BREAKPOINT, Call, Thread, shape_of
from .versions import Fingerprint, Model, Setup

GuardRecord = Annotated[dict[str, str], merge]
"""The type of the state's field `drillkit_guard`."""

_File = str | os.PathLike[str]
_Config = Mapping[str, Any]

_ACTION = "drillkit_guard_action"
_NO_ANSWER: Any = object()
_log = logging.getLogger("drillkit.guard")


class Prepared(NamedTuple):
    """The arguments for `invoke` or `stream`."""

    input: Any
    config: dict[str, Any]
    decision: Decision


class Guard:
    def __init__(
        self,
        name: str,
        setup: Setup | None = None,
        *,
        store: Store | _File = "guard.db",
        contract: _File | Sequence[_File] | None = None,
        summarise: Callable[[Any], str | Awaitable[str]] | None = None,
        tolerance: float = 0.5,
        on_misfit: Literal["hold", "restart"] = "hold",
        on_review: Literal["resume", "restart", "hold"] = "resume",
    ) -> None:
        """`name` sets this pipeline's jobs and keys apart from others'. Never change it."""
        self.name, self._summarise = name, summarise
        self._policy = Policy(
            setup=setup or Setup(Model("")),
            store=store if isinstance(store, Store) else Store(store),
            contracts=[contract] if isinstance(contract, str | os.PathLike) else contract or (),
            tolerance=tolerance,
            on_misfit=on_misfit,
            on_review=on_review,
        )

    def fingerprint(self, graph: Any) -> Fingerprint:
        return self._policy.setup.fingerprint(shape_of(graph))

    def decide(self, graph: Any, config: _Config) -> Decision:
        """Start, resume, restart or hold, and why. It runs no node."""
        return self._decide(graph, config, _call)[0]

    async def adecide(self, graph: Any, config: _Config) -> Decision:
        return (await asyncio.to_thread(self._decide, graph, config, _awaiting()))[0]

    def prepare(
        self, graph: Any, input: Any, config: _Config, answer: Any = _NO_ANSWER
    ) -> Prepared:
        """Raises Held. `answer` is for an interrupt that the thread waits at."""
        return self._prepare(graph, input, config, answer, _call)

    async def aprepare(
        self, graph: Any, input: Any, config: _Config, answer: Any = _NO_ANSWER
    ) -> Prepared:
        return await asyncio.to_thread(self._prepare, graph, input, config, answer, _awaiting())

    def run(
        self, graph: Any, input: Any, config: _Config, answer: Any = _NO_ANSWER, **options: Any
    ) -> Any:
        """Starts the job or carries it on, as `decide` says. Raises Held."""
        options = _with_defaults(options)
        sent, config, _ = self.prepare(graph, input, config, answer)
        return _without_record(graph.invoke(sent, config, **options))

    async def arun(
        self, graph: Any, input: Any, config: _Config, answer: Any = _NO_ANSWER, **options: Any
    ) -> Any:
        options = _with_defaults(options)
        sent, config, _ = await self.aprepare(graph, input, config, answer)
        return _without_record(await graph.ainvoke(sent, config, **options))

    node = staticmethod(nodes.recording)

    @property
    def record(self) -> Record:
        return nodes.current_record()

    def key(self, name: Name) -> str:
        return self._effects().key(name)

    def effect(self, name: Name, request: object, send: Callable[[Any, str], object]) -> Applied:
        with self._using(name) as effects:
            return effects.effect(name, request, send)

    async def aeffect(
        self, name: Name, request: object, send: Callable[[Any, str], Awaitable[object]]
    ) -> Applied:
        async with self._ausing(name) as effects:
            return await effects.aeffect(name, request, send)

    def once(self, name: Name, send: Callable[[], object]) -> Delivery:
        with self._using(name) as effects:
            return effects.once(name, send)

    async def aonce(self, name: Name, send: Callable[[], Awaitable[object]]) -> Delivery:
        async with self._ausing(name) as effects:
            return await effects.aonce(name, send)

    @contextlib.contextmanager
    def _using(self, name: Name) -> Iterator[Effects]:
        (use := self._use(name)).check()
        yield self._effects()
        use.complete()

    @contextlib.asynccontextmanager
    async def _ausing(self, name: Name) -> AsyncIterator[Effects]:
        await asyncio.to_thread((use := self._use(name)).check)
        yield self._effects()
        await asyncio.to_thread(use.complete)

    def _use(self, name: Name) -> Use:
        config = nodes.current_config()
        return Use(name, config, self._policy.store, self._job(config))

    def _effects(self) -> Effects:
        return Effects(self._policy.store, self._job(nodes.current_config()))

    def _job(self, config: _Config) -> str:
        if (thread := config.get("configurable", {}).get("thread_id")) is None:
            raise GuardError("the guard needs a thread_id in the config")
        return f"{self.name}/{thread}"

    def _decide(self, graph: Any, config: _Config, call: Call) -> tuple[Decision, Thread]:
        job, now = self._job(config), self.fingerprint(graph)
        if not hasattr(graph.checkpointer, "get_tuple"):
            raise GuardError("the guard needs a graph that is compiled with a checkpointer")
        if (thread := Thread(graph, config, call)).is_empty:
            self._policy.store.open()  # Now, and not only when a resume depends on it.
            return Decision(Action.START, ("there is no checkpoint",)), thread
        if thread.stamp != seal(now):
            thread.settle()
        if thread.is_finished:
            return Decision(Action.RESUME, ("the run has finished",)), thread
        summarise = self._summarise and (lambda state: call(self._summarise, "", state))
        policy = dataclasses.replace(self._policy, summarise=summarise)
        return policy.decide(thread.as_checkpoint(job), now), thread

    def _prepare(
        self, graph: Any, input: Any, config: _Config, answer: Any, call: Call
    ) -> Prepared:
        decision, thread = self._decide(graph, config, call)
        action, job = decision.action, self._job(config)
        _log.info("%s: %s (%s)", job, action, "; ".join(decision.reasons))
        if action in (Action.HOLD, Action.REJECT):
            raise Held(job, decision)
        settings = {**config["configurable"], USES: {}}
        if action is Action.RESTART:  # a branch from the run's beginning; the old one stays
            settings["checkpoint_id"] = thread.beginning
        elif action is Action.RESUME:
            input = thread.continuation(answer is not _NO_ANSWER, answer)
            if thread.stamp != seal(now := self.fingerprint(graph)) and not thread.is_finished:
                self._policy.note_resume(job, thread.checkpoint_ids[-1], now)
        stamp = {FIELD: seal(self.fingerprint(graph)), _ACTION: action.value}
        metadata = {**config.get("metadata", {}), **stamp}
        return Prepared(input, {**config, "configurable": settings, "metadata": metadata}, decision)


def _call(owner: Any, method: str, *args: Any, **options: Any) -> Any:
    result = (getattr(owner, method) if method else owner)(*args, **options)
    if inspect.iscoroutine(result):
        result.close()
        raise GuardError("an async `summarise` needs arun")
    return result


def _awaiting() -> Call:
    """For a worker thread: calls each method's async twin on this loop."""
    loop = asyncio.get_running_loop()

    def call(owner: Any, method: str, *args: Any, **options: Any) -> Any:
        result = (getattr(owner, f"a{method}") if method else owner)(*args, **options)
        is_async = inspect.iscoroutine(result)
        return asyncio.run_coroutine_threadsafe(result, loop).result() if is_async else result

    return call


def _with_defaults(options: dict[str, Any]) -> dict[str, Any]:
    if options.get("interrupt_before") or options.get("interrupt_after"):
        raise GuardError(UNSEEN_BREAKPOINT)
    return {"durability": "sync"} | options


def _without_record(result: Any) -> Any:
    return {k: v for k, v in result.items() if k != FIELD} if isinstance(result, dict) else result
