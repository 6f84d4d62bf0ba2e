"""The Redis servers of a drill. Each trial has one to itself, and the next gets it empty."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from drillkit.common.errors import SetupError
from drillkit.services.kind import Backing
from drillkit.services.kinds.redis.commands import PUBLISHING, SCRIPTS, Command, Key
from drillkit.services.kinds.redis.keys import RedisService, server_on_the_path
from drillkit.services.kinds.redis.wire import Connection, Error, Frame, Word
from drillkit.services.programs import reserved_port, run_program

EVENTS = "notify-keyspace-events"
_HOW_TO_GET_IT = "install redis-server, or name an image under `image:`"
# The server holds the target to these, so they bind its scripts too.
_RIGHTS = ("~*", "&*", "+@all", "-@admin", "-migrate")
_WHERE_KNOWN = (
    *("+client|list", "+client|no-evict", "+config|get", "+module|list", "+slowlog", "+role"),
    *("+lastsave", "+ft._list", "-ft.config", "-_ft.config", "-_ft.debug", "-tfunction"),
)


class Server:
    def __init__(self, address: tuple[str, int], check: Callable[[], Awaitable[None]]) -> None:
        self._address, self.check = address, check
        """It raises SetupError, with the server's output, if that has ended."""
        self.login = "target", secrets.token_hex(16)
        self._facts: dict[bytes, Any] = {}
        self._turn = asyncio.Lock()
        self._db = 0

    async def set_up(self, *password: str) -> bool:
        self._own = own = await Connection.open(self._address, *password)
        user, secret = self.login
        # Unlike `requirepass`, this cannot be read back with CONFIG GET.
        await own.ask("ACL", "SETUSER", "default", "resetpass", f">{secrets.token_hex(16)}")
        await own.ask("CONFIG", "SET", "save", "")
        await own.ask("ACL", "SETUSER", user, "on", f">{secret}", *_RIGHTS)
        for right in _WHERE_KNOWN:
            await own.exchange("ACL", "SETUSER", user, right)
        return True

    def close(self) -> None:
        self._own.close()

    async def connect(self) -> Connection:
        """As the target."""
        return await Connection.open(self._address, *self.login)

    async def ask(self, *words: Word, db: int | None = None) -> Any:
        async with self._turn:
            if db not in (None, self._db):
                self._db = -1
                await self._own.ask("SELECT", db)
                self._db = db
            return await self._own.ask(*words)

    async def on(self, key: Key, command: str, *arguments: Word) -> Any:
        return await self.ask(command, key.name, *arguments, db=key.db)

    async def changes(self) -> int:
        """A count that grows with each write that changes anything."""
        return int((await self._info("persistence"))[b"rdb_changes_since_last_save"])

    async def keys(self) -> list[Key]:
        dbs = [int(name[2:]) for name in await self._info("keyspace")]
        return sorted([Key(db, name) for db in dbs for name in await self.ask("KEYS", "*", db=db)])

    async def describe(self, words: list[bytes], db: int) -> Command:
        """The server knows which commands write, and which of their arguments are keys."""
        command = Command(words, db)
        facts = await self._facts_of(words[0].lower())
        if facts and any(facts[9:]) and words[1:]:
            facts = await self._facts_of(b"|".join(words[:2]).lower())
        if not facts:
            return command
        _, arity, flags, first, last, step, *_ = facts
        if len(words) < abs(arity) or 0 < arity < len(words):
            return command
        names = words[first : last + 1 or None : step] if first else []
        if command.name in PUBLISHING:
            names = words[1:2]
        elif b"movablekeys" in flags:
            found = (await self._own.exchange("COMMAND", "GETKEYS", *words)).value
            names = [] if isinstance(found, Error) else found
        command.keys = tuple(Key(db * (command.name not in PUBLISHING), x) for x in names)
        command.may_write = b"write" in flags or command.name in SCRIPTS | PUBLISHING
        return command

    async def set_events(self, which: bytes) -> Frame:
        """The one setting that the target may change."""
        return await self._own.exchange("CONFIG", "SET", EVENTS, which)

    async def empty(self) -> None:
        await self.ask("CLIENT", "KILL", "USER", self.login[0])
        await self.ask("FLUSHALL")
        await self.ask("SCRIPT", "FLUSH")
        await self._own.exchange("FUNCTION", "FLUSH")  # Redis 6 has none.
        await self.ask("CONFIG", "SET", EVENTS, "")

    async def _facts_of(self, name: bytes) -> Any:
        if name not in self._facts:
            (self._facts[name],) = await self.ask("COMMAND", "INFO", name)
        return self._facts[name]

    async def _info(self, section: str) -> dict[bytes, bytes]:
        lines = (await self.ask("INFO", section)).splitlines()
        return dict(line.split(b":", 1) for line in lines if b":" in line)


class Servers:
    def __init__(
        self, name: str, spec: RedisService, backing: Backing, stack: contextlib.AsyncExitStack
    ) -> None:
        self._name, self._spec, self._backing, self._stack = name, spec, backing, stack
        self._free: list[Server] = []

    async def add_one(self) -> None:
        program = None if self._spec.image else server_on_the_path()
        server = await (self._run(program) if program else self._run_in_a_container())
        self._stack.callback(server.close)
        self._free.append(server)

    @contextlib.asynccontextmanager
    async def lend(self) -> AsyncIterator[Server]:
        if not self._free:
            await self.add_one()
        server = self._free.pop()
        try:
            yield server
        except SetupError:
            await server.check()  # Its own last words say more.
            raise
        await server.empty()
        self._free.append(server)

    async def _run(self, name: str) -> Server:
        folder, password = self._backing.new_folder(), secrets.token_hex(16)
        port = self._stack.enter_context(reserved_port())
        (file := folder / "redis.conf").write_text(
            f"bind 127.0.0.1\nport {port}\nrequirepass {password}\n"
        )
        running = run_program(
            f"the server of {self._name}", [name, str(file)], folder, _HOW_TO_GET_IT
        )
        program = await self._stack.enter_async_context(running)

        async def check() -> None:
            await asyncio.wait([program.exited], timeout=0.5)
            program.check()

        server = Server(("127.0.0.1", port), check)
        await program.until(lambda: server.set_up(password))
        return server

    async def _run_in_a_container(self) -> Server:
        engine, (port,) = self._backing.engine(), self._spec.usual_ports
        try:
            running = await engine.start(self._spec.images[0], port, None, {})
        except SetupError as error:
            if self._spec.image:
                raise
            raise SetupError(
                f"{self._name} needs a Redis server, and none is on the PATH; {_HOW_TO_GET_IT}. "
                f"A container would do, but {error}"
            ) from None
        server = Server(running.address, lambda: engine.require_running(running))
        try:
            await server.set_up()
        except OSError:
            raise SetupError(f"{self._spec.images[0]} does not answer as Redis does") from None
        return server


@contextlib.asynccontextmanager
async def open_servers(name: str, spec: RedisService, backing: Backing) -> AsyncIterator[Servers]:
    async with contextlib.AsyncExitStack() as stack:
        await (servers := Servers(name, spec, backing, stack)).add_one()
        yield servers
