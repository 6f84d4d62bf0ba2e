"""Refuses addresses that the scenario does not declare, and writes to the user's own folder."""

import _socket
import errno
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..audit_events import listen
from ..core import Probe
from ..imports import when_imported
from ..stores.writes import WRITING_EVENTS, is_below, paths_written

THIS_HOST = {"localhost", "127.0.0.1", "::1", "0.0.0.0", "::", ""}


def install(probe: Probe) -> "Outbound":
    outbound = Outbound(probe)
    checks: dict[str, Callable[..., None]] = {
        "socket.connect": outbound.check_peer,
        "socket.sendto": outbound.check_peer,
        "socket.sendmsg": outbound.check_peer,
        "socket.getaddrinfo": outbound.check_name,
        "socket.gethostbyname": outbound.check_name,
    }

    # An audit hook sees every library, also one that bound `socket.connect` early.
    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in checks:
            checks[event](*args)
        else:
            for path in paths_written(event, args):
                outbound.check_write(path)

    listen([*checks, *WRITING_EVENTS], audit)
    when_imported("socket", outbound.allow_own_listeners)
    when_imported("uvloop", _use_pythons_loop)
    when_imported("aiohttp.resolver", _use_pythons_resolver)
    return outbound


def _use_pythons_loop(uvloop: Any) -> None:
    """uvloop connects in native code, where no address is refused or led to a stand-in."""
    uvloop.Loop = sys.modules["asyncio"].SelectorEventLoop


def _use_pythons_resolver(resolver: Any) -> None:
    """Likewise for the names that aiodns looks up."""
    resolver.DefaultResolver = resolver.ThreadedResolver


class Outbound:
    def __init__(self, probe: Probe) -> None:
        self._probe, settings = probe, probe.settings
        self._allowed: set[object] = {_endpoint(each) for each in settings["allowed"]}
        self._own_folders = settings["own_folders"]
        self._users_folders = settings["users_folders"]

    def allow_own_listeners(self, socket: ModuleType) -> None:
        listen = socket.socket.listen

        def listen_and_allow(sock: Any, *backlog: int) -> None:
            listen(sock, *backlog)
            self._allowed.add(_endpoint(sock.getsockname()))

        socket.socket.listen = listen_and_allow

    def check_peer(self, sock: Any, address: Any) -> None:
        if address is None or sock.family not in (
            _socket.AF_INET,
            _socket.AF_INET6,
            _socket.AF_UNIX,
        ):
            return
        self.check_address(address)

    def check_address(self, address: Any) -> None:
        endpoint = _endpoint(address)
        if endpoint not in self._allowed and not is_below(endpoint, self._own_folders):
            raise ConnectionRefusedError(errno.ECONNREFUSED, self._refuse(endpoint))

    def check_name(self, host: str | bytes | None, port: object = None, *_: object) -> None:
        name = os.fsdecode(host or "")
        if name not in THIS_HOST and name != _socket.gethostname() and not _is_address(name):
            raise _socket.gaierror(
                _socket.EAI_NONAME, self._refuse(f"{name}:{port}" if port else name)
            )

    def check_write(self, path: str) -> None:
        if is_below(path, self._users_folders) and not is_below(path, self._own_folders):
            reason = "drillkit runs the target in a copy, and keeps the original folder unchanged"
            raise PermissionError(errno.EACCES, reason, path)

    def _refuse(self, address: str) -> str:
        self._probe.tell("refused", address=address)
        return f"drillkit refused {address}: the scenario does not declare it"


def _endpoint(address: Any) -> str:
    if isinstance(address, tuple | list):
        host = os.fsdecode(address[0])
        return f"{'127.0.0.1' if host in THIS_HOST else host}:{address[1]}"
    path = os.fsdecode(address)
    return "@" + path[1:] if path.startswith("\0") else os.path.abspath(path)


def _is_address(host: str) -> bool:
    try:
        _socket.inet_pton(_socket.AF_INET6 if ":" in host else _socket.AF_INET, host)
    except OSError:
        return False
    return True
