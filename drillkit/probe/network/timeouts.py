"""Lets the timeout of one request pass at once, so that its client raises the error of its own.

drillkit names the request by its port, in a file's name. It is installed for that fault alone.
"""

import functools
import os
import sys
import time
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..imports import when_imported

_SLICE_SECONDS = 0.02
_LONGEST_SECONDS = 3600
_TURNS_TO_CLOSE = 50  # of an event loop, between a timeout and the closing of its connection
_QUIET_SECONDS = 0.1

IsDue = Callable[[Any], bool]


def install(prefix: str) -> None:
    def is_due(sock: Any) -> bool:
        is_open = sock.family == sys.modules["socket"].AF_INET and sock.fileno() >= 0
        return is_open and os.path.exists(f"{prefix}{sock.getsockname()[1]}")

    def on_socket(socket: ModuleType) -> None:
        _wait_in_slices(socket.socket, ("recv", "recv_into"), is_due)
        _watch_loops(socket.socket, is_due)

    when_imported("socket", on_socket)
    when_imported("ssl", lambda ssl: _wait_in_slices(ssl.SSLSocket, ("read",), is_due))


def _wait_in_slices(socket_class: Any, names: tuple[str, ...], is_due: IsDue) -> None:
    def sliced(receive: Any) -> Any:
        @functools.wraps(receive)
        def receive_unless_due(sock: Any, *args: Any, **options: Any) -> Any:
            if not (limit := sock.gettimeout()):
                return receive(sock, *args, **options)
            deadline = time.monotonic() + limit
            sock.settimeout(min(limit, _SLICE_SECONDS))
            try:
                while True:
                    try:
                        return receive(sock, *args, **options)
                    except TimeoutError:
                        if time.monotonic() >= deadline or is_due(sock):
                            raise
            finally:
                if sock.fileno() >= 0:
                    sock.settimeout(limit)

        return receive_unless_due

    for name in names:
        setattr(socket_class, name, sliced(getattr(socket_class, name)))


def _watch_loops(socket_class: Any, is_due: IsDue) -> None:
    def watching(send: Any) -> Any:
        @functools.wraps(send)
        def note_and_send(sock: Any, *args: Any, **options: Any) -> Any:
            find_loop = getattr(sys.modules.get("asyncio"), "_get_running_loop", None)
            if find_loop and (loop := find_loop()) and sock.gettimeout() == 0:
                if not isinstance(clock := loop.time, _Clock):
                    loop.time = clock = _Clock(loop, is_due)
                clock.note_sending(sock)
            return send(sock, *args, **options)

        return note_and_send

    for name in ("send", "sendmsg"):
        setattr(socket_class, name, watching(getattr(socket_class, name)))


class _Clock:
    """An event loop's. It jumps from timer to timer, until one has ended the request."""

    def __init__(self, loop: Any, is_due: IsDue) -> None:
        self._loop, self._is_due, self._real = loop, is_due, loop.time
        self._sockets: weakref.WeakSet[Any] = weakref.WeakSet()
        self._ahead = self._sent_at = 0.0
        loop.call_later(_SLICE_SECONDS, self._look)

    def __call__(self) -> float:
        return float(self._real() + self._ahead)

    def note_sending(self, sock: Any) -> None:
        if sock.family == sys.modules["socket"].AF_INET:
            self._sockets.add(sock)
            self._sent_at = time.monotonic()

    def _look(self) -> None:
        """Other requests must have their answers first, or they would time out too."""
        is_quiet = time.monotonic() - self._sent_at > _QUIET_SECONDS
        if is_quiet and (due := next(filter(self._is_due, list(self._sockets)), None)):
            self._jump(due, self._sent_at, 0)
        else:
            self._loop.call_later(_SLICE_SECONDS, self._look)

    def _jump(self, sock: Any, sent_at: float, turns: int) -> None:
        if not turns:
            timers = [each.when() for each in self._loop._scheduled if not each.cancelled()]
            has_gone_on = self._sent_at != sent_at or not self._is_due(sock)
            step = min(timers, default=float("inf")) - self()
            if has_gone_on or self._ahead + step > _LONGEST_SECONDS:
                return
            self._ahead += max(0, step)
        self._loop.call_soon(self._jump, sock, sent_at, (turns + 1) % _TURNS_TO_CLOSE)
