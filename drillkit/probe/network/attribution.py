"""Tells the ledger which task and line are behind a request. The ledger sees the rest itself."""

import functools
import os
import sys
import weakref
from types import ModuleType
from typing import Any

from ..core import Probe, current_task, current_tool, is_saving
from ..imports import when_imported

# With these, asyncio sends the rest of what a task has begun.
_SENDS_THE_REST = {"_write_ready", "_write_send", "_write_sendmsg"}


def install(probe: Probe) -> None:
    when_imported("socket", functools.partial(_watch_sockets, probe, "socket"))
    when_imported("ssl", functools.partial(_watch_sockets, probe, "SSLSocket"))
    when_imported("psycopg", functools.partial(_watch_psycopg, probe))
    when_imported("aiohttp.client", functools.partial(_watch_aiohttp, probe))


def _sender(probe: Probe) -> dict[str, object]:
    task, source = current_task.get(), () if is_saving.get() else probe.sources.stack()
    facts = {"source": source, "tool": current_tool.get(), "is_saving": is_saving.get()}
    return {"task": task and task.name, **facts}


def _watch_sockets(probe: Probe, class_name: str, module: ModuleType) -> None:
    socket, socket_class = sys.modules["socket"], getattr(module, class_name)
    senders: weakref.WeakKeyDictionary[Any, object] = weakref.WeakKeyDictionary()

    def announcing(send: Any) -> Any:
        @functools.wraps(send)
        def announce_and_send(sock: Any, *args: Any, **options: Any) -> Any:
            caller = sys._getframe().f_back
            is_the_rest = caller and caller.f_code.co_name in _SENDS_THE_REST
            if sock.family == socket.AF_INET and sock.fileno() >= 0 and not is_the_rest:
                sender = _sender(probe)
                if senders.get(sock) != sender:
                    senders[sock] = sender
                    probe.tell("sending", port=sock.getsockname()[1], **sender)
            return send(sock, *args, **options)

        return announce_and_send

    for name in ("send", "sendall", "sendmsg"):
        setattr(socket_class, name, announcing(getattr(socket_class, name)))


def _watch_psycopg(probe: Probe, psycopg: ModuleType) -> None:
    senders: weakref.WeakKeyDictionary[Any, object] = weakref.WeakKeyDictionary()

    def announcing(wait: Any) -> Any:
        @functools.wraps(wait)
        def announce_and_wait(connection: Any, *args: Any, **options: Any) -> Any:
            if not connection.closed and senders.get(connection) != (sender := _sender(probe)):
                senders[connection] = sender
                with sys.modules["socket"].socket(fileno=os.dup(connection.fileno())) as sock:
                    probe.tell("sending", port=sock.getsockname()[1], **sender)
            return wait(connection, *args, **options)

        return announce_and_wait

    for connection_class in (psycopg.Connection, psycopg.AsyncConnection):
        connection_class.wait = announcing(connection_class.wait)


def _watch_aiohttp(probe: Probe, client: ModuleType) -> None:
    """It sends from a task of its own."""
    request = client.ClientSession._request

    @functools.wraps(request)
    async def request_from_here(*args: Any, **options: Any) -> Any:
        with probe.sources.carrying():
            return await request(*args, **options)

    client.ClientSession._request = request_from_here
