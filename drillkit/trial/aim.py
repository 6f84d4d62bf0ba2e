"""Where a life is to hold still, and how it is held there and let go."""

import asyncio
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from drillkit.probe import settings
from drillkit.probe.core import EVERY_PLACE
from drillkit.records.points import Point, PointKind
from drillkit.services.ledger import LostReply
from drillkit.services.passing import Passing

BELL = "bell"


class Aim(NamedTuple):
    point: Point | None = None
    """None for the start of every task, and the arrival of every write."""
    lives_on: bool = False
    """It is let go again, and not killed there."""
    times_out: bool = False
    """The probe is to let a request's timeout pass at once, when it is told to."""
    everywhere: Literal["saved", "unsaved"] | None = None
    """It holds at every point, with background saves stored or withheld."""

    def includes(self, point: Point) -> bool:
        if self.everywhere:
            return True
        return point.place == self.point.place if self.point else point.kind is PointKind.RECEIVED

    @property
    def for_the_probe(self) -> settings.Aim:
        point = self.point or Point(PointKind.BEFORE, "*")
        return settings.Aim(
            place=EVERY_PLACE if self.everywhere else point.place,
            task=point.task,
            unsaved=point.unsaved or self.everywhere == "unsaved",
            lives_on=self.lives_on,
            times_out=self.times_out,
        )


class Hold:
    """The probe rings a pipe when it holds still. At the wire, a stand-in waits here."""

    def __init__(self, folder: Path, aim: Aim | None) -> None:
        self._aim, self._loop = aim, asyncio.get_running_loop()
        self._bell, self._answer = (open_pipe(folder / name) for name in (BELL, f"{BELL}-answer"))
        self._folder, self._is_free = folder, False
        self.passing = Passing()
        """The request that it holds at, if it holds at the wire."""
        self._arm()

    def close(self) -> None:
        self._loop.remove_reader(self._bell)
        os.close(self._bell)
        os.close(self._answer)

    @property
    def is_held(self) -> bool:
        return self.reached.done()

    @property
    def is_doomed(self) -> bool:
        return self.is_held and not (self._aim and self._aim.lives_on)

    def reach(self, point: Point) -> bool:
        """Whether this is a point to hold at."""
        if is_aim := bool(self._aim and self._aim.includes(point)):
            self._arrive()
        return is_aim

    async def pass_through(self, point: Point, passing: Passing) -> None:
        if is_aim := self.reach(point):
            self.passing = passing
        if self.is_held and not self.is_doomed:
            loses_reply = await asyncio.shield(self._released)
            if is_aim and loses_reply:
                raise LostReply

    def release(self, for_good: bool = True, loses_reply: bool = False) -> None:
        self._is_free = for_good
        self._released.set_result(loses_reply)
        self._answer_the_bell()
        self._arm()

    @contextlib.contextmanager
    def timing_out(self, port: int) -> Iterator[None]:
        """Meanwhile the timeout of the request from this port passes, if it has one."""
        (sign := self._folder / f"{BELL}{settings.TIMEOUT}{port}").touch()
        try:
            yield
        finally:
            sign.unlink(missing_ok=True)

    def _arm(self) -> None:
        self.reached: asyncio.Future[None] = self._loop.create_future()
        self._released: asyncio.Future[bool] = self._loop.create_future()
        self._loop.add_reader(self._bell, self._arrive)

    def _arrive(self) -> None:
        if self._is_free:
            self._answer_the_bell()
        elif not self.is_held:
            self._loop.remove_reader(self._bell)
            self.reached.set_result(None)

    def _answer_the_bell(self) -> None:
        """Each thread that holds has rung once, and waits for one byte."""
        with contextlib.suppress(BlockingIOError):
            os.write(self._answer, os.read(self._bell, 4096))


def open_pipe(path: Path) -> int:
    os.mkfifo(path)
    # Open at both ends, or the pipe would read as ended before the probe has opened it.
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)
