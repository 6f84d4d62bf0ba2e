"""Takes the race out of LangGraph's background saves.

In a life that is to be killed, saves run one at a time and before the next task starts. For an
`+unsaved` point they are instead withheld until the graph itself waits for them. Both are orders
that could happen by themselves, and the durability mode is left as it is.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from ...core import Probe, saving


class Save(NamedTuple):
    store: Callable[[], Any]
    before: Callable[[], None]
    after: Callable[[], None]
    awaited: bool
    """The graph waits for this save before it goes on."""


class SaveMethod(NamedTuple):
    """Stands in for one of a loop's two saving methods, so that its executor can tell them."""

    method: Callable[..., Any]
    describe: Callable[[Callable[[], Any], tuple[Any, ...]], Save]
    saves: "Saves"

    def __call__(self, *args: Any) -> Any:
        return self.method(*args)


def intercept(executor_class: Any) -> None:
    submit = executor_class.submit

    @functools.wraps(submit)
    def submit_or_order(executor: Any, function: Any, *args: Any, **options: Any) -> Any:
        if not isinstance(function, SaveMethod):
            return submit(executor, function, *args, **options)
        save = function.describe(functools.partial(function.method, *args), args)
        return function.saves.submit(save, executor, submit)

    executor_class.submit = submit_or_order


class Saves:
    """The saves of one loop."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._withheld: list[Save] = []

    def submit(self, save: Save, executor: Any, submit: Callable[..., Any]) -> Any:
        raise NotImplementedError

    def _due(self, save: Save) -> list[Save]:
        if self._probe.withholding and not save.awaited:
            self._withheld.append(save)
            return []
        return [*self._release(), save]

    def _release(self) -> list[Save]:
        withheld, self._withheld = self._withheld, []
        return withheld


class ThreadSaves(Saves):
    def submit(self, save: Save, executor: Any, submit: Callable[..., Any]) -> Any:
        if not self._probe.aimed:
            return submit(executor, self._store, [save])
        # Waiting for the pool instead would deadlock once tasks have filled it.
        done = sys.modules["concurrent.futures"].Future()
        try:
            self._store(self._due(save))
        except Exception as error:
            done.set_exception(error)
            return submit(executor, done.result)
        done.set_result(None)
        return done

    def finish(self) -> None:
        self._store(self._release())

    def _store(self, saves: list[Save]) -> None:
        for save in saves:
            save.before()
            with saving():
                save.store()
            save.after()


class AsyncSaves(Saves):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self._last: Any = None

    def submit(self, save: Save, executor: Any, submit: Callable[..., Any]) -> Any:
        if not self._probe.aimed:
            return submit(executor, self._store, [save], None)
        # A task that waits for this save may hold the last slot under max_concurrency.
        semaphore, executor.semaphore = executor.semaphore, None
        self._last = submit(executor, self._store, self._due(save), self._last)
        executor.semaphore = semaphore
        return self._last

    async def settle(self) -> None:
        asyncio = sys.modules["asyncio"]
        last = self._last
        if last and not last.done() and last.get_loop() is asyncio.get_running_loop():
            await asyncio.wait([last])

    async def finish(self) -> None:
        await self._store(self._release(), None)

    async def _store(self, saves: list[Save], previous: Any) -> None:
        if previous:
            await sys.modules["asyncio"].wait([previous])
        for save in saves:
            save.before()
            with saving():
                await save.store()
            save.after()
