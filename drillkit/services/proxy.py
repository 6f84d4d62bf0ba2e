"""The target's HTTP proxy. It leads to the stand-ins and nowhere else.

The probe also sends clients that know no proxy to this port, so a connection may begin with a
request, with CONNECT, or with TLS.
"""

import asyncio
import functools
import re
import socket
import ssl
from collections.abc import Mapping
from typing import Any

from aiohttp import web

from drillkit.services.site import Site
from drillkit.services.web import WebStandIn, http_server

_TLS_HANDSHAKE = b"\x16"
_LONGEST_HEAD = 16_384
_LOGIN = re.compile(rb"(?im)^Proxy-Authorization: *([ -~]*)")


class Proxy:
    def __init__(self, site: Site, stand_ins: Mapping[tuple[str, int], WebStandIn[Any]]) -> None:
        """`stand_ins` are by host, which may be `*.` and a domain, and by port."""
        self._site, self._stand_ins = site, stand_ins
        self._server = http_server(site, self._route)
        site.route = self._route
        self._logins: dict[int, str] = {}
        self.port = site.accept(self._greet)

    @functools.cached_property
    def _tls(self) -> ssl.SSLContext:
        return self._site.authority.server_for(host for host, _ in self._stand_ins)

    async def _greet(self, sock: socket.socket) -> None:
        loop, port = asyncio.get_running_loop(), sock.getpeername()[1]
        self._logins.pop(port, None)
        if (start := await _peek(sock)).startswith(b"CONNECT "):
            head = await _read_head(sock)
            host, _, to_port = head.split(b" ")[1].decode(errors="replace").rpartition(":")
            if not (to_port.isdecimal() and self._stand_in_at(host, int(to_port))):
                reason = self._refuse(f"{host}:{to_port}")
                await loop.sock_sendall(sock, f"HTTP/1.1 403 Forbidden\r\n\r\n{reason}".encode())
                raise ConnectionRefusedError
            if login := _LOGIN.search(head):
                self._logins[port] = login[1].decode()
            await loop.sock_sendall(sock, b"HTTP/1.1 200 Connection established\r\n\r\n")
            start = await _peek(sock)
        tls = self._tls if start.startswith(_TLS_HANDSHAKE) else None
        await self._site.adopt(sock, self._server, tls)

    async def _route(self, request: web.BaseRequest) -> web.StreamResponse:
        host, port = request.url.host or "", request.url.port or 0
        if stand_in := self._stand_in_at(host, port):
            if login := self._logins.get(request.get_extra_info("peername", ("", 0))[1]):
                headers = request.headers.copy()
                headers["Proxy-Authorization"] = login
                request = request.clone(headers=headers)
            return await stand_in.answer(request)
        refusal = web.Response(status=403, text=self._refuse(f"{host}:{port}"))
        refusal.force_close()
        return refusal

    def _stand_in_at(self, host: str, port: int) -> WebStandIn[Any] | None:
        host = host.lower().rstrip(".")
        names = [host, "*." + host.partition(".")[2]]
        names += ["localhost", "127.0.0.1"] if host in ("localhost", "127.0.0.1") else []
        return next(filter(None, (self._stand_ins.get((name, port)) for name in names)), None)

    def _refuse(self, address: str) -> str:
        self._site.ledger.refuse(address)
        return f"drillkit refused {address}: the scenario does not declare it"


async def _peek(sock: socket.socket) -> bytes:
    while True:
        try:
            if start := sock.recv(len("CONNECT "), socket.MSG_PEEK):
                return start
            raise ConnectionResetError
        except BlockingIOError:
            await _until_readable(sock.fileno())


async def _until_readable(descriptor: int) -> None:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(descriptor)


async def _read_head(sock: socket.socket) -> bytes:
    """A client sends nothing more until it is answered."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += (more := await asyncio.get_running_loop().sock_recv(sock, _LONGEST_HEAD))
        if not more or len(head) > _LONGEST_HEAD:
            raise ConnectionResetError
    return head
