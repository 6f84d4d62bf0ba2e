"""A cron expression, cut down to what every scheduler reads alike."""

import re
from collections.abc import Collection
from datetime import datetime
from typing import cast

from cronsim import CronSim, CronSimError

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_DAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
_PLAIN_TERM = r"(?:\d+|(?:\*|\d+-\d+)(?:/\d+)?)"
_PLAIN_FIELD = re.compile(rf"{_PLAIN_TERM}(?:,{_PLAIN_TERM})*")


class Cron:
    def __init__(self, text: str) -> None:
        """Raises ValueError."""
        fields = _MACROS.get(text.strip().lower(), text).split()
        if len(fields) != 5:
            raise ValueError(
                f"{text!r} needs five fields (minute, hour, day, month, weekday), in quotes, "
                "such as '30 2 * * 1-5'"
            )
        try:
            self._times = times = CronSim(" ".join(fields), datetime.now())
        except CronSimError as error:
            raise ValueError(f"{text!r} is not a cron expression: {str(error).lower()}") from None
        if min(times.days) < 0 or not all(isinstance(each, int) for each in times.weekdays):
            raise ValueError(f"{text!r} has L or #, which most schedulers do not know")
        days, weekdays = fields[2], fields[4]
        if times.day_and and "*" not in (days, weekdays):
            raise ValueError(
                f"schedulers disagree on whether {text!r} needs its day and its weekday, or one "
                "of them; put a plain * in either field"
            )
        self._weekdays = {each % 7 for each in cast(set[int], times.weekdays)}
        values = (times.minutes, times.hours, times.days, times.months, self._weekdays)
        # Not every scheduler knows names, 5/10, or 7 for Sunday.
        fields[4] = weekdays if weekdays == "*" or 7 not in times.weekdays else "?"
        self.text = " ".join(
            field if _PLAIN_FIELD.fullmatch(field) else _listed(each)
            for field, each in zip(fields, values, strict=True)
        )

    def next_after(self, moment: datetime) -> datetime:
        """By this machine's clock, as its scheduler goes."""
        return next(CronSim(self.text, moment.astimezone().replace(tzinfo=None))).astimezone()

    def on_calendar(self) -> list[str]:
        """For systemd, which wants both day and weekday to match where cron takes either."""
        times, fields = self._times, self.text.split()
        minutes, hours, days, months = (
            "*" if field == "*" else _listed(each, "02")
            for field, each in zip(
                fields, (times.minutes, times.hours, times.days, times.months), strict=False
            )
        )
        weekdays = ",".join(_DAYS[each] for each in sorted(self._weekdays))
        by_day, by_weekday = f"*-{months}-{days}", f"{weekdays} *-{months}-*"
        dates = [by_day] * (days != "*") + [by_weekday] * (fields[4] != "*")
        return [f"{date} {hours}:{minutes}:00" for date in dates or [by_day]]


def _listed(values: Collection[int], form: str = "") -> str:
    return ",".join(format(each, form) for each in sorted(values))
