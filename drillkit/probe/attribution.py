"""Tells the ledger which task is behind a request or a file. The ledger sees the rest itself."""

import functools
import os
import sys
import weakref
from types import ModuleType
from typing import Any

from .core import Probe, Task, current_task
from .imports import when_imported
from .writes import is_below, paths_written

_STARTS_A_CHILD = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"}


def install(probe: Probe, settings: dict[str, Any]) -> None:
    when_imported("socket", functools.partial(_watch_sockets, probe, "socket"))
    when_imported("ssl", functools.partial(_watch_sockets, probe, "SSLSocket"))
    when_imported("psycopg", functools.partial(_watch_psycopg, probe))
    when_imported("subprocess", functools.partial(_tag_children, settings["proxy"]))
    _watch_files(probe, settings["watched"])


def _watch_sockets(probe: Probe, class_name: str, module: ModuleType) -> None:
    socket, socket_class = sys.modules["socket"], getattr(module, class_name)
    senders: weakref.WeakKeyDictionary[Any, Task] = weakref.WeakKeyDictionary()

    def announcing(send: Any) -> Any:
        @functools.wraps(send)
        def announce_and_send(sock: Any, *args: Any, **options: Any) -> Any:
            task = current_task.get()
            if task and senders.get(sock) is not task and sock.family == socket.AF_INET:
                senders[sock] = task
                if sock.fileno() >= 0:
                    probe.tell("sending", port=sock.getsockname()[1], task=task.name)
            return send(sock, *args, **options)

        return announce_and_send

    for name in ("send", "sendall", "sendmsg"):
        setattr(socket_class, name, announcing(getattr(socket_class, name)))


def _watch_psycopg(probe: Probe, psycopg: ModuleType) -> None:
    def announcing(wait: Any) -> Any:
        @functools.wraps(wait)
        def announce_and_wait(connection: Any, *args: Any, **options: Any) -> Any:
            if (task := current_task.get()) and not connection.closed:
                with sys.modules["socket"].socket(fileno=os.dup(connection.fileno())) as sock:
                    probe.tell("sending", port=sock.getsockname()[1], task=task.name)
            return wait(connection, *args, **options)

        return announce_and_wait

    for connection_class in (psycopg.Connection, psycopg.AsyncConnection):
        connection_class.wait = announcing(connection_class.wait)


def _tag_children(proxy: str, subprocess: ModuleType) -> None:
    """A child such as curl has no probe, so its task travels as the proxy's user name."""
    popen = subprocess.Popen.__init__

    @functools.wraps(popen)
    def tag_and_start(process: Any, *args: Any, **options: Any) -> None:
        task = current_task.get()
        env = os.environ if options.get("env") is None else options["env"]
        passes_env_by_position = len(args) > 10
        if task and env.get("http_proxy") == proxy and not passes_env_by_position:
            tagged = proxy.replace("//", f"//{task.name.encode().hex()}:task@")
            options["env"] = {**env, "http_proxy": tagged, "https_proxy": tagged}
        popen(process, *args, **options)

    subprocess.Popen.__init__ = tag_and_start


def _watch_files(probe: Probe, folders: list[str]) -> None:
    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in _STARTS_A_CHILD:
            probe.tell("child")
        for path in paths_written(event, args):
            if is_below(path, folders):
                task = current_task.get()
                probe.tell("writing", path=path, task=task and task.name)

    sys.addaudithook(audit)
