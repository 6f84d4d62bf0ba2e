"""A label printer on a TCP port. `PRINT text` prints a label, and `HAS text` asks if it has."""

import asyncio
from pathlib import PurePath
from typing import Literal

from drillkit.services import Advice, Attempt, Disposition, Kind, NetworkService, Origin, StandIn


class PrinterService(NetworkService):
    offers = ("host", "port")
    usual_ports = (9100,)
    verb = "was printed"
    on_repeats = Advice(
        "The label was printed, but the process died before it had stored that.",
        "Ask the printer with HAS before each PRINT.",
    )

    kind: Literal["printer"]
    labels: int = 1000
    """How many are on the roll."""


class Printer(StandIn[PrinterService]):
    async def start(self, workspace: PurePath) -> dict[str, str]:
        self.port = self.site.listen_for_streams(self._talk)
        return {"host": self.site.host, "port": str(self.port)}

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        origin = Origin.of(writer)
        async for line in reader:
            command, _, text = line.decode(errors="replace").strip().partition(" ")
            writer.write(await self._answer(command, text, origin) + b"\n")

    async def _answer(self, command: str, text: str, origin: Origin) -> bytes:
        ledger = self.site.ledger
        printed: list[str] = ledger.memory(self.name, list)
        attempt = Attempt(service=self.name, method=command, path="/labels", content=text)
        if command != "PRINT":
            done = await ledger.read(attempt, origin)
            await done(Disposition.READ, None)
            return b"YES" if text in printed else b"NO"
        done = await ledger.write(attempt, origin)  # A kill can land here, at `received`,
        if len(printed) >= self.spec.labels:
            await done(Disposition.REJECTED, None)
            return b"EMPTY"
        printed.append(text)
        await done(Disposition.APPLIED, None)  # and here, at `applied`.
        return b"OK"


SERVICE = Kind(PrinterService, Printer)
