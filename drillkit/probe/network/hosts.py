"""Leads hard-coded addresses to their stand-ins, for clients that do not use the proxy.

A declared name resolves to a made-up address, which `connect` turns into the stand-in's. The port
cannot be changed in the look-up, since some clients take only the address from it.
"""

import errno
import functools
import os
import weakref
from types import ModuleType
from typing import Any

from ..imports import when_imported
from ..settings import Settings
from .outbound import THIS_HOST, Outbound

_MADE_UP = "240.0.{}.{}"  # Reserved, and routed nowhere.


def install(outbound: Outbound, settings: Settings) -> "Hosts":
    hosts = Hosts(outbound, settings["redirects"])
    when_imported("socket", hosts.redirect)
    when_imported("ssl", functools.partial(_trust, settings["authority"]))
    if settings["server"]:
        when_imported("socket", functools.partial(_move_listener, **settings["server"]))
    return hosts


class Hosts:
    def __init__(
        self, outbound: Outbound, redirects: list[tuple[str, int, tuple[str, int]]]
    ) -> None:
        self._outbound = outbound
        self._stand_ins = {(_plain(host), port): tuple(to) for host, port, to in redirects}
        self._claimed = {host for host, _ in self._stand_ins}
        self._addresses: dict[str, str] = {}

    def stand_in_for(self, host: str | bytes, port: int) -> tuple[Any, ...] | None:
        """None for an address that is to be used as it is. One that is not declared is refused."""
        names = {address: name for name, address in list(self._addresses.items())}
        name = names.get(_plain(host), _plain(host))
        found = (self._stand_ins.get((pattern, port)) for pattern in _patterns(name))
        if (stand_in := next(filter(None, found), None)) is None:
            self._outbound.check_address((name, port))
        return stand_in

    def redirect(self, socket: Any) -> None:
        look_up, by_name = socket.getaddrinfo, socket.gethostbyname
        peers: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

        @functools.wraps(look_up)
        def getaddrinfo(host: Any, *args: Any, **options: Any) -> Any:
            return look_up(host and self._address_of(host), *args, **options)

        def put_off(sock: Any, address: Any) -> int:
            """For datagrams, `connect` sends nothing. It often only asks for its own address."""
            peers[sock] = address
            if not sock.getsockname()[1]:
                sock.bind(("localhost", 0))
            return 0

        def addressing(send: Any) -> Any:
            @functools.wraps(send)
            def send_to_its_peer(sock: Any, data: Any, *flags: int) -> Any:
                if peers and sock in peers:
                    return sock.sendto(data, *flags, peers[sock])
                return send(sock, data, *flags)

            return send_to_its_peer

        def redirecting(connect: Any) -> Any:
            @functools.wraps(connect)
            def redirect_and_connect(sock: Any, address: Any) -> Any:
                is_inet = sock.family in (socket.AF_INET, socket.AF_INET6)
                if is_inet and sock.type == socket.SOCK_DGRAM:
                    return put_off(sock, address)
                stand_in = self.stand_in_for(*address[:2]) if is_inet else None
                if stand_in and sock.family == socket.AF_INET6:
                    raise ConnectionRefusedError(errno.ECONNREFUSED, "stand-ins listen on IPv4")
                return connect(sock, stand_in or address)

            return redirect_and_connect

        socket.getaddrinfo = getaddrinfo
        socket.gethostbyname = lambda host: by_name(self._address_of(host))
        for name in ("connect", "connect_ex"):
            setattr(socket.socket, name, redirecting(getattr(socket.socket, name)))
        for name in ("send", "sendall"):
            setattr(socket.socket, name, addressing(getattr(socket.socket, name)))

    def _address_of(self, host: str | bytes) -> str | bytes:
        name = _plain(host)
        if name in THIS_HOST or self._claimed.isdisjoint(_patterns(name)):
            return host
        return self._addresses.setdefault(name, _MADE_UP.format(*divmod(hash(name) % 65536, 256)))


def _plain(host: str | bytes) -> str:
    name = os.fsdecode(host).lower().rstrip(".")
    return "127.0.0.1" if name in THIS_HOST else name


def _patterns(name: str) -> tuple[str, str]:
    return name, "*." + name.partition(".")[2]


def _trust(authority: str, ssl: Any) -> None:
    """For a client that loads its own roots, such as certifi's, and ignores SSL_CERT_FILE."""
    load = ssl.SSLContext.load_verify_locations

    @functools.wraps(load)
    def load_with_authority(context: Any, *args: Any, **options: Any) -> None:
        load(context, *args, **options)
        load(context, authority)

    ssl.SSLContext.load_verify_locations = load_with_authority


def _move_listener(socket: ModuleType, asked: int, host: str, port: int) -> None:
    """Each job's server needs a port of its own, and an address that drillkit can reach."""
    bind = socket.socket.bind

    @functools.wraps(bind)
    def move_and_bind(sock: Any, address: Any) -> None:
        if isinstance(address, tuple) and address[1] in (asked, port):
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            address = (host if sock.family == socket.AF_INET else "::1", port)
        bind(sock, address)

    socket.socket.bind = move_and_bind
