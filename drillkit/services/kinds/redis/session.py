"""One connection of the target's, carried on to the server a command at a time."""

import asyncio
import contextlib
import re
import secrets
import time
from collections.abc import Sequence

from drillkit.services.kinds.redis.commands import READING_STREAMS, Command, Sender
from drillkit.services.kinds.redis.keys import USUAL_IMAGE
from drillkit.services.kinds.redis.server import EVENTS
from drillkit.services.kinds.redis.store import Store
from drillkit.services.kinds.redis.waits import Wait
from drillkit.services.kinds.redis.wire import Connection, Error, Frame, Malformed, error, frames
from drillkit.services.ledger import Origin

_OK = Frame(b"+OK\r\n", b"OK")
_SUBSCRIBING = re.compile(r"[PS]?(UN)?SUBSCRIBE")
_MESSAGES = (b"message", b"pmessage", b"smessage")
_FORBIDDEN = re.compile(
    r"(?:NOPERM|ACL failure|can't run this command|command not allowed\. If the enable-)"
    r"(?:.*'([^']+)' command)?"
)
_MODULES = {"FT": "Search", "JSON": "JSON", "TS": "TimeSeries", "BF": "Bloom"}
_TELL_SECONDS = 0.015


class Session:
    def __init__(
        self,
        store: Store,
        server: Connection,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._store, self._server, self._reader, self._writer = store, server, reader, writer
        self._origin = Origin.of(writer)
        self._db, self._is_resp3, self._is_subscribed = 0, False, False
        self._queued: list[Command] | None = None
        """Between MULTI and EXEC."""
        self._withheld: list[bytes] | None = None
        self._marker: bytes | None = None
        server.intercept = self._pass_on_a_push
        server.listening.add_done_callback(lambda _: self._hang_up())

    async def run(self) -> None:
        is_first = True
        try:
            async for arrived in frames(self._reader, are_requests=True):
                if is_first:  # Only with its first request does the probe say whose it is.
                    self._store.ledger.opened(self._store.name, self._origin)
                is_first = False
                self._store.ledger.relayed += 1
                batch: list[list[bytes]] = []
                for words in filter(None, (each.value for each in arrived)):
                    if self._must_come_alone(words, batch):
                        await self._answer(batch)
                        await self._answer([words])
                        batch = []
                    else:
                        batch.append(words)
                await self._answer(batch)
                if self._server.listening.done():
                    return
        except Malformed as problem:
            self._writer.write(error(f"ERR Protocol error: {problem}").raw)

    def _hang_up(self) -> None:
        """As the server has, once any last reply is out."""
        if self._withheld is None:
            self._writer.close()

    def _must_come_alone(self, words: list[bytes], earlier: Sequence[list[bytes]]) -> bool:
        """One that may block, or that changes what the keys of later ones mean."""
        if not (command := Command(words)).timeout_index and command.name not in (
            "SELECT",
            "RESET",
        ):
            return False
        marks = [x for each in earlier if (x := each[0].upper()) in (b"MULTI", b"EXEC", b"DISCARD")]
        return marks[-1] != b"MULTI" if marks else self._queued is None

    async def _answer(self, batch: Sequence[list[bytes]]) -> None:
        if not batch:
            return
        store, sender = self._store, Sender(self._store.ledger, self._origin)
        self._withheld = withheld = []
        commands = [await store.server.describe(words, self._db) for words in batch]
        if self._queued is None and not commands[1:] and commands[0].blocks_for:
            withheld.append(await self._wait(commands[0], sender))
        else:
            await self._apply(commands, sender, withheld)
        self._withheld = None
        self._writer.write(b"".join(withheld))
        await self._writer.drain()

    async def _apply(self, commands: list[Command], sender: Sender, replies: list[bytes]) -> None:
        running, transactions = self._sort_out(commands)
        at_once = set(running).difference(*transactions.values())

        async def send() -> None:
            for command in commands:
                frame = await self._send(command, is_queued=command not in at_once)
                replies.append(frame.raw)
                if command in transactions and isinstance(frame.value, list):
                    for each, reply in zip(transactions[command], frame.value, strict=False):
                        each.reply = reply
                        self._follow(each)

        await self._store.apply(running, sender, send)

    def _sort_out(
        self, commands: Sequence[Command]
    ) -> tuple[list[Command], dict[Command, list[Command]]]:
        """Those that run now, and for each EXEC among them, those that it runs."""
        running: list[Command] = []
        transactions: dict[Command, list[Command]] = {}
        for command in commands:
            name = command.name
            if self._queued is not None and name not in ("EXEC", "DISCARD", "RESET", "QUIT"):
                self._queued += [command] * (name not in ("MULTI", "WATCH"))
                continue
            if name == "EXEC" and self._queued is not None:
                running += transactions.setdefault(command, self._queued)
            running.append(command)
            self._queued = [] if name == "MULTI" and len(command.words) == 1 else None
        return running, transactions

    async def _send(self, command: Command, is_queued: bool) -> Frame:
        name, words, server = command.name, command.words, self._server
        lowered = [each.lower() for each in words[:3]]
        if is_queued:
            return self._explained(command, await server.exchange(*words))
        if name == "AUTH":  # Any login will do.
            return _OK
        if name == "HELLO" and lowered[2:] == [b"auth"]:
            words = [*words[:2], *words[5:]]
        elif lowered == [b"config", b"set", EVENTS.encode()] and len(words) == 4:
            return await self._store.server.set_events(words[3])
        elif lowered[:2] == [b"client", b"reply"]:
            return error("ERR CLIENT REPLY is not available in a drill")
        elif _SUBSCRIBING.fullmatch(name):
            return await self._subscribe(words)
        elif name == "XADD":
            await asyncio.sleep(0.001)  # so that its id ends alike in every run
        frame = await server.exchange(*words)
        command.reply = frame.value
        self._follow(command)
        if name == "RESET" and command.has_run:
            await server.ask("AUTH", *self._store.server.login)
        return self._explained(command, frame)

    def _follow(self, command: Command) -> None:
        if not command.has_run:
            return
        if command.name == "SELECT":
            self._db = int(command.words[1])
        elif command.name == "HELLO" and command.words[1:]:
            self._is_resp3 = command.words[1] == b"3"
        elif command.name == "RESET":
            self._db, self._is_resp3, self._is_subscribed = 0, False, False

    def _explained(self, command: Command, frame: Frame) -> Frame:
        """Of the errors that it would not get from the user's own server."""
        if not isinstance(frame.value, Error):
            return frame
        store, text = self._store, frame.value.text
        if found := _FORBIDDEN.search(text):
            what = (found[1] or command.name).upper().replace("|", " ")
            store.ledger.refuse(f"{what} on {store.name}")
            return error(f"NOPERM drillkit refuses {what}, which could reach beyond the trial")
        module = _MODULES.get(command.name.partition(".")[0])
        if module and "unknown command" in text:
            return error(
                f"ERR unknown command '{command.name}': the server of {store.name} lacks the "
                f"{module} module. Give that service an image that has it: `image: {USUAL_IMAGE}`"
            )
        return frame

    async def _subscribe(self, words: list[bytes]) -> Frame:
        """It gets any number of replies, which are passed on until that to a PING comes."""
        self._marker = secrets.token_hex(8).encode()
        self._server.write(*words)
        await self._server.exchange("PING", self._marker)
        return Frame(b"", None)

    def _pass_on_a_push(self, frame: Frame) -> bool:
        value = frame.value
        if self._marker:
            if self._marker in (value, *(value if isinstance(value, list) else ())):
                self._marker, self._is_subscribed = None, isinstance(value, list)
                return False
        elif not frame.raw.startswith(b">") and not (
            self._is_subscribed and isinstance(value, list) and value[0] in _MESSAGES
        ):
            return False
        if self._withheld is None:
            self._writer.write(frame.raw)
        else:
            self._withheld.append(frame.raw)
        return True

    async def _wait(self, command: Command, sender: Sender) -> bytes:
        store, seconds = self._store, command.blocks_for or 0
        at_once, frame = await self._without_blocking(command), _OK
        nothing = Frame(b"_\r\n" if self._is_resp3 else b"*-1\r\n", None)

        async def look() -> None:
            nonlocal frame
            sources = command.keys[:1] if command.name in ("BLMOVE", "BRPOPLPUSH") else command.keys
            is_there = command.name in READING_STREAMS or await self._server.ask(
                "EXISTS", *(each.name for each in sources)
            )
            frame = await self._server.exchange(*at_once) if is_there else nothing
            command.reply = frame.value

        change = store.waits.change
        await store.apply([command], sender, look)
        queue = store.queue_behind(command, sender)
        ends = time.monotonic() + (min(seconds, queue.longest_wait) if queue else seconds)
        is_a_librarys = bool(queue and queue.is_a_library)
        wait = Wait((sender.witness, command.look), ends, sender.may_be_a_worker, is_a_librarys)
        with store.waits.waiting(wait):
            while frame.value is None and wait.seconds_left > 0:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(change.wait(), min(_TELL_SECONDS, wait.seconds_left))
                if self._reader.at_eof() or self._writer.is_closing():
                    raise ConnectionResetError
                if change.is_set():
                    change = store.waits.change
                    await store.apply([command], sender, look)
                elif queue and await queue.finds_no_job(command) and not change.is_set():
                    store.tell_of_poll(command, sender)
        return frame.raw

    async def _without_blocking(self, command: Command) -> list[bytes]:
        words, at = command.words.copy(), command.timeout_index or 0
        if command.name not in READING_STREAMS:
            words[at] = b"0.01"  # It is sent only when it has something to take.
            return words
        for index, stream in enumerate(command.keys, -len(command.keys)):
            if words[index] == b"$" and command.name == "XREAD":
                last = await self._server.exchange("XREVRANGE", stream.name, "+", "-", "COUNT", 1)
                words[index] = (
                    last.value[0][0] if last.value and isinstance(last.value, list) else b"0"
                )
        return [*words[: at - 1], *words[at + 1 :]]
