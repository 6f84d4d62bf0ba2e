"""When each scheduled drill is next due, and what its webhook has been told."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic import TypeAdapter

from drillkit.records.gate import Concern
from drillkit.store.database import Database

Announced = list[tuple[str, Concern]]
"""Each concern with its scenario."""

_LEAST_GRACE = timedelta(hours=1)  # Hosted schedulers start late.


class Booking(NamedTuple):
    name: str
    cron: str
    due: datetime
    took: timedelta

    def is_overdue(self, now: datetime) -> bool:
        return now > self.due + _LEAST_GRACE + 2 * self.took


class Timetable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def bookings(self) -> list[Booking]:
        with self._database.transaction() as connection:
            rows = connection.execute(
                "SELECT name, cron, due, seconds FROM schedules ORDER BY name"
            )
            return [
                Booking(name, cron, datetime.fromtimestamp(due, UTC), timedelta(seconds=seconds))
                for name, cron, due, seconds in rows
            ]

    def begin(self, name: str, cron: str, now: datetime) -> None:
        """A schedule whose first drill, or first at new times, never ends becomes overdue too."""
        self._write(
            "INSERT INTO schedules VALUES (?, ?, ?, 0, '[]') "
            "ON CONFLICT DO UPDATE SET cron = excluded.cron, due = min(due, excluded.due) "
            "WHERE cron != excluded.cron",
            *(name, cron, now.timestamp()),
        )

    def finish(self, name: str, due: datetime, seconds: float) -> None:
        self._write(
            "UPDATE schedules SET due = ?, seconds = ? WHERE name = ?",
            *(due.timestamp(), seconds, name),
        )

    def forget(self, name: str) -> bool:
        return bool(self._write("DELETE FROM schedules WHERE name = ?", name))

    def announced(self, name: str) -> Announced:
        with self._database.transaction() as connection:
            row = connection.execute("SELECT announced FROM schedules WHERE name = ?", [name])
            return TypeAdapter(Announced).validate_json(next(row, ["[]"])[0])

    def announce(self, name: str, concerns: Announced) -> None:
        text = TypeAdapter(Announced).dump_json(concerns).decode()
        self._write("UPDATE schedules SET announced = ? WHERE name = ?", text, name)

    def _write(self, statement: str, *values: object) -> int:
        with self._database.transaction(writes=True) as connection:
            return connection.execute(statement, values).rowcount
