"""Ctrl-C during a drill. asyncio turns it into the cancellation of the drill's task."""

import asyncio
import contextlib
import functools
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from drillkit.common.log import log

T = TypeVar("T")

_CLEARING_UP_SECONDS = 30


def run_to_its_end(drill: Coroutine[Any, Any, T]) -> T:
    """Where a loop is running already, as in a notebook, the drill gets a thread for its own."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_in_a_thread(drill)
    return asyncio.run(drill)


def _run_in_a_thread(drill: Coroutine[Any, Any, T]) -> T:
    task = (loop := asyncio.new_event_loop()).create_task(drill)

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    with stopping_at_once(), ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(run).result()
        except KeyboardInterrupt:  # Only this thread gets it.
            with contextlib.suppress(RuntimeError):  # The loop may just have closed.
                loop.call_soon_threadsafe(task.cancel)
            raise
    return task.result()


class _Caller:
    exits_next = False
    """Set by the command line, which must not be broken off between a drill and its own exit."""


caller = _Caller()


@contextlib.contextmanager
def giving_ctrl_c_back() -> Iterator[None]:
    """After one Ctrl-C, further ones are ignored until this ends."""
    usual = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if _gets_signals() and _is_stopping() and not caller.exits_next:
            signal.signal(signal.SIGINT, usual)


def run_stopping_in_order(
    run: Callable[[Coroutine[Any, Any, T]], T], work: Callable[[], Awaitable[T]]
) -> T:
    """`run` runs an event loop, and Ctrl-C cancels the work in it."""

    async def main() -> T:
        with _heeding_once(signal.getsignal(signal.SIGINT)):
            return await work()

    with _ending_in_ctrl_c():  # Outside the loop, which a KeyboardInterrupt in a task would halt.
        return run(main())


@contextlib.contextmanager
def stopping_at_once() -> Iterator[None]:
    """For long work that awaits nothing, and so could not be cancelled."""
    with _ending_in_ctrl_c(), _heeding_once(signal.default_int_handler):
        yield


@contextlib.contextmanager
def stopping_afterwards() -> Iterator[None]:
    """For short work that must not be left half done."""
    with _ending_in_ctrl_c(), _heeding_once(lambda *_: None):
        yield


@contextlib.contextmanager
def _heeding_once(stop: Any) -> Iterator[None]:
    """People press Ctrl-C twice, and `timeout` sends its signal twice. The second must not break
    off the clearing-up and the report, unless they hang."""
    usual = signal.getsignal(signal.SIGINT)
    if not _gets_signals() or not callable(usual) or _is_stopping():
        yield
        return

    def first(*facts: Any) -> None:
        # The second may come while this runs, and then only one of them stops the drill.
        if signal.signal(signal.SIGINT, functools.partial(_later, time.monotonic())) is first:
            stop(*facts)

    signal.signal(signal.SIGINT, first)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is first:
            signal.signal(signal.SIGINT, usual)


@contextlib.contextmanager
def _ending_in_ctrl_c() -> Iterator[None]:
    """If one has come meanwhile, however the work ends. A finalizer, for one, swallows it."""
    if not _gets_signals() or _is_stopping():
        yield
        return
    try:
        yield
    except Exception as error:
        if not _is_stopping():
            raise
        # What is broken off may fail, which must not cost the report, or let a gate go on.
        log.info("While the drill was being stopped: %r", error)
    if _is_stopping():
        raise KeyboardInterrupt


def _gets_signals() -> bool:
    return threading.current_thread() is threading.main_thread()


def _is_stopping() -> bool:
    return getattr(signal.getsignal(signal.SIGINT), "func", None) is _later


def _later(first_at: float, *_: object) -> None:
    if time.monotonic() > first_at + _CLEARING_UP_SECONDS:
        raise KeyboardInterrupt
