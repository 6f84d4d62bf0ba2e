"""Effects that neither a resume nor a restart repeats."""

import asyncio
import inspect
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from .enums import TextEnum
from .sealing import GuardError, digest
from .store import Store

Name = str | tuple[str | int, ...]
"""Of one effect within a job. In a loop, a tuple with what sets this round apart."""

KEYED, UNKEYED = "effect", "intent"


class Applied(NamedTuple):
    request: Any
    """What was sent. After a resume, that may be an earlier decision than the one just made."""
    result: Any


class Delivery(TextEnum):
    SENT = "sent"
    MAY_HAVE_BEEN_SENT = "may have been sent"


class NotSent(GuardError):
    """For `send` to raise when nothing was applied, so that a later try starts afresh."""


def label(name: Name) -> str:
    parts = list(name) if isinstance(name, tuple) else [name]
    if not all(isinstance(part, str | int) for part in parts):
        raise TypeError(f"an effect's name must be made of text and integers, not {name!r}")
    return json.dumps(parts)


class Effects:
    def __init__(self, store: Store, job: str) -> None:
        self._store, self._job = store, job

    def key(self, name: Name) -> str:
        """An idempotency key: the same in every process, on every model and after a restart."""
        return digest([self._job, label(name)], 32)

    def effect(self, name: Name, request: object, send: Callable[[Any, str], object]) -> Applied:
        """Stores the request, calls `send(request, key)`, and stores its result. Both are JSON.

        The first request stands, so a model that decides again cannot send a second one.
        """
        known, is_first = self._intend(name, request)
        if "result" not in known:
            try:
                result = _not_awaitable(send(known["request"], self.key(name)))
            except NotSent:
                self._withdraw(name, is_first)
                raise
            known = self._complete(name, known, result)
        return Applied(known["request"], known["result"])

    async def aeffect(
        self, name: Name, request: object, send: Callable[[Any, str], Awaitable[object]]
    ) -> Applied:
        known, is_first = await asyncio.to_thread(self._intend, name, request)
        if "result" not in known:
            try:
                result = await send(known["request"], self.key(name))
            except NotSent:
                await asyncio.to_thread(self._withdraw, name, is_first)
                raise
            known = await asyncio.to_thread(self._complete, name, known, result)
        return Applied(known["request"], known["result"])

    def once(self, name: Name, send: Callable[[], object]) -> Delivery:
        """For an effect that takes no key, such as mail. It is never tried a second time."""
        if earlier := self._claim(name):
            return earlier
        try:
            _not_awaitable(send())
        except NotSent:
            self._store.remove(UNKEYED, self._job, label(name))
            raise
        return self._confirm(name)

    async def aonce(self, name: Name, send: Callable[[], Awaitable[object]]) -> Delivery:
        if earlier := await asyncio.to_thread(self._claim, name):
            return earlier
        try:
            await send()
        except NotSent:
            await asyncio.to_thread(self._store.remove, UNKEYED, self._job, label(name))
            raise
        return await asyncio.to_thread(self._confirm, name)

    def _intend(self, name: Name, request: object) -> tuple[dict[str, Any], bool]:
        intent = {"at": time.time(), "request": request}
        is_first = self._store.add(KEYED, self._job, label(name), intent)
        return self._store.get(KEYED, self._job, label(name)), is_first

    def _withdraw(self, name: Name, is_first: bool) -> None:
        if is_first:  # Otherwise an earlier try may have been applied.
            self._store.remove(KEYED, self._job, label(name))

    def _complete(self, name: Name, known: dict[str, Any], result: object) -> dict[str, Any]:
        # Through JSON now, so that the first caller gets what a later one will.
        known = known | {"result": json.loads(json.dumps(result))}
        self._store.put(KEYED, self._job, label(name), known)
        return known

    def _claim(self, name: Name) -> Delivery | None:
        """None for the one caller that is to send."""
        if self._store.add(UNKEYED, self._job, label(name), {"at": time.time(), "sent": False}):
            return None
        is_sure = (self._store.get(UNKEYED, self._job, label(name)) or {}).get("sent")
        return Delivery.SENT if is_sure else Delivery.MAY_HAVE_BEEN_SENT

    def _confirm(self, name: Name) -> Delivery:
        self._store.put(UNKEYED, self._job, label(name), {"at": time.time(), "sent": True})
        return Delivery.SENT


def _not_awaitable(result: object) -> object:
    """Or an effect that never began would be recorded as done."""
    if inspect.iscoroutine(result):
        result.close()
        raise NotSent("an async function needs aeffect or aonce")
    return result


def in_doubt(store: Store) -> list[tuple[str, str, float]]:
    """The job, name and time of each effect that was begun and is not known to have ended."""
    return sorted(
        (job, name, each["at"])
        for job, name, each in (*store.all(KEYED), *store.all(UNKEYED))
        if not ("result" in each or each.get("sent"))
    )
