"""Where the stand-ins of one slot listen."""

import asyncio
import contextlib
import functools
import ipaddress
import socket
import ssl
import traceback
import weakref
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping
from pathlib import Path
from typing import Any

from drillkit.common.errors import SetupError
from drillkit.services.authority import Authority
from drillkit.services.ledger import Ledger, LostReply, NoAnswer, Origin, Witness

_SETTLE_SECONDS = 35  # longer than any handler waits for a server

Talk = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Coroutine[Any, Any, None]]


def failure_of(who: str, error: Exception) -> SetupError:
    if isinstance(error, SetupError):
        return error
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    where = "".join(f" ({Path(each.filename).name}:{each.lineno})" for each in frames)
    return SetupError(f"{who} failed: {type(error).__name__}: {error}{where}")


class Site:
    """The listening sockets of one slot. They outlast trials; their ledger does not."""

    def __init__(
        self,
        host: str,
        network: str,
        authority: Authority | None = None,
        backends: Mapping[str, Any] | None = None,
        conceal: Callable[[str], str] = str,
    ) -> None:
        """`backends` are what stands behind some services, and serves every slot. `conceal` takes
        the secrets out of a path before it names a point."""
        self._conceal = conceal
        self.host, self.authority, self.backends = host, authority or Authority(), backends or {}
        self.ports: list[int] = []
        self.ledger = Ledger()
        self._network = ipaddress.ip_network(network)
        self._closing = contextlib.ExitStack()
        self._connections: weakref.WeakSet[asyncio.BaseTransport] = weakref.WeakSet()
        self._unfinished: dict[asyncio.Task[Any], Origin | None] = {}
        self._life_over = asyncio.Event()
        self._death = asyncio.Event()
        """That of one process, or of all."""
        self.on_commit: Callable[[str], None] | None = None
        """Takes the task for which a server has committed, before its client hears of it."""
        self.route: Callable[[Any], Awaitable[Any]] | None = None
        """Has an HTTP request answered by the stand-in for its host, or refuses it."""
        self.failure: SetupError | None = None
        """The first of a stand-in's own, after which no trial on this slot counts."""

    def fail(self, error: Exception) -> None:
        self.failure = self.failure or failure_of("a stand-in", error)

    def accept(self, greet: Callable[[socket.socket], Coroutine[Any, Any, None]]) -> int:
        """`greet` gets each socket from this slot's network. Returns the port."""
        loop = asyncio.get_running_loop()
        listener = self._closing.enter_context(socket.create_server((self.host, 0), backlog=512))
        listener.setblocking(False)

        async def greet_or_close(sock: socket.socket) -> None:
            try:
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await greet(sock)
            except OSError:  # It is the client's: a reset, or a handshake that failed.
                sock.close()
            except Exception as error:
                sock.close()
                self.fail(error)

        @functools.cache
        def is_near(peer: str) -> bool:
            return ipaddress.ip_address(peer) in self._network

        def admit() -> None:
            try:
                sock, (peer, _) = listener.accept()
            except (BlockingIOError, ConnectionError):
                return
            except OSError as error:  # such as too many open files
                self.fail(error)
                return
            sock.setblocking(False)
            if is_near(peer):
                self.attend(greet_or_close(sock))
            else:
                sock.close()

        loop.add_reader(listener, admit)
        self._closing.callback(loop.remove_reader, listener)
        self.ports.append(listener.getsockname()[1])
        return self.ports[-1]

    async def adopt(
        self,
        sock: socket.socket,
        protocol: Callable[[], asyncio.Protocol],
        tls: ssl.SSLContext | None,
    ) -> None:
        life_over = self._life_over
        loop = asyncio.get_running_loop()
        transport, _ = await loop.connect_accepted_socket(protocol, sock, ssl=tls)
        self._connections.add(transport)
        if life_over.is_set():
            transport.abort()

    def listen(
        self, protocol: Callable[[], asyncio.Protocol], tls: ssl.SSLContext | None = None
    ) -> int:
        return self.accept(lambda sock: self.adopt(sock, protocol, tls))

    def listen_for_streams(self, talk: Talk, longest_line: int = 1 << 16) -> int:
        async def talk_and_close(
            reader: asyncio.StreamReader, writer: asyncio.StreamWriter
        ) -> None:
            with contextlib.closing(writer):
                await self.serve(lambda: talk(reader, writer), writer.transport)

        def begin(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self.attend(talk_and_close(reader, writer), Origin.of(writer))

        return self.listen(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(longest_line), begin)
        )

    def attend(
        self, work: Coroutine[Any, Any, Any], origin: Origin | None = None
    ) -> asyncio.Task[Any]:
        """Work that must have ended before the next life of its `origin` begins."""
        self._unfinished[task := asyncio.create_task(work)] = origin
        task.add_done_callback(self._forget)
        return task

    def _forget(self, done: asyncio.Task[Any]) -> None:
        del self._unfinished[done]
        if not done.cancelled():
            done.exception()  # Or asyncio would log it.

    def in_the_background(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """If it fails, so does the slot."""

        def note(done: asyncio.Task[Any]) -> None:
            if not done.cancelled() and isinstance(error := done.exception(), Exception):
                self.fail(error)

        (task := asyncio.create_task(work)).add_done_callback(note)
        return task

    async def serve(self, answer: Callable[[], Awaitable[Any]], connection: Any) -> Any:
        """Run a stand-in's handler. Its own failure must not look like the target's."""
        ledger = self.ledger
        try:
            return await answer()
        except LostReply:
            connection.abort()
            raise asyncio.CancelledError from None
        except (NoAnswer, ConnectionError):
            origin = Origin.of(connection) if connection else None
            while (
                origin and ledger.is_running(ledger.whose(origin)) and not connection.is_closing()
            ):
                await self._death.wait()
            raise asyncio.CancelledError from None
        except Exception as error:
            self.fail(error)
            if connection:
                connection.abort()
            raise asyncio.CancelledError from None

    def connection_from(self, port: int) -> Any:
        """Its transport, while it is open."""
        still_open = (each for each in list(self._connections) if not each.is_closing())
        return next((each for each in still_open if Origin.of(each).port == port), None)

    def hang_up(self) -> None:
        """Drop what a dead life left, so that nothing of it arrives during the next."""
        self.ledger.end_lives()
        for connection in self._connections:
            connection.close()
        self._connections.clear()
        self._life_over.set()
        self._death.set()

    async def settle(self) -> None:
        """After `hang_up`: let real servers finish what the dead life had asked of them."""
        await _finish(self._unfinished)

    async def hang_up_on(self, dead: Witness) -> None:
        """Both of these, for one process of a system."""
        ledger = self.ledger
        ledger.dismiss(dead)  # From now on, a connection that nobody has claimed is another's.
        own = [
            x for x, origin in self._unfinished.items() if origin and ledger.whose(origin) is dead
        ]
        for connection in list(self._connections):
            if not connection.is_closing() and ledger.whose(Origin.of(connection)) is dead:
                connection.close()
        self._death.set()
        self._death = asyncio.Event()
        await _finish(own)

    def open_up(self, ledger: Ledger, witness: Witness) -> None:
        self.ledger, ledger.conceal = ledger, self._conceal
        ledger.admit(witness)
        if self._life_over.is_set():
            self._life_over, self._death = asyncio.Event(), asyncio.Event()

    def close(self) -> None:
        self.hang_up()
        self._closing.close()
        for task in self._unfinished:
            task.cancel()


async def _finish(tasks: Collection[asyncio.Task[Any]]) -> None:
    if tasks:
        for task in (await asyncio.wait(tasks, timeout=_SETTLE_SECONDS))[1]:
            task.cancel()
