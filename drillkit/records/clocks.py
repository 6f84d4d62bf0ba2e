"""Finds readings of a trial's own clock in text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

STAMP = re.compile(
    r"""(?<![0-9A-Za-z])(?:
      (?P<date>\d{4}[-/]\d\d[-/]\d\d)[T_ ](?P<time>\d\d[-:.]?\d\d(?:[-:.]?\d\d)?)(?:[.,]\d+)?
      (?:[+-]\d\d:\d\d)?
    | (?P<packed>20\d{6}[-T_]?\d{6})(?:[._]?\d{3,6})?(?![0-9A-Ya-z])
    | (?<!\d\.)(?P<epoch>[12]\d{9})(?:\d{3}){0,3}(?:\.\d+)?(?![0-9A-Za-z])
    | (?P<clock>\d\d:\d\d(?::\d\d)?)(?:\.\d+)?(?:[+-]\d\d:\d\d)?(?![0-9])
    )""",
    re.VERBOSE,
)
CLOCK = "<clock"
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_SLACK_SECONDS = 1

# Time zones and expiries shift a reading by a round amount, which is kept and compared.
# Each pair is a unit, and the longest shift in that unit.
_SHIFTS = ((5 * _MINUTE, 400 * _DAY), (_MINUTE, _DAY))
_ZONES = ((15 * _MINUTE, 14 * _HOUR),)


@dataclass(frozen=True)
class Clock:
    """The span of one trial."""

    start: float
    end: float

    def mask(self, text: str, agreed: Mapping[str, str]) -> str:
        return STAMP.sub(lambda stamp: agreed.get(stamp[0]) or self.read(stamp), text)

    def read(self, stamp: re.Match[str]) -> str:
        shift = self._shift(stamp)
        if shift is None:
            return stamp[0]
        return f"{CLOCK}{shift // _MINUTE:+}m>" if shift else f"{CLOCK}>"

    def _shift(self, stamp: re.Match[str]) -> int | None:
        digits, in_minutes = _digits(stamp), _is_in_minutes(stamp)
        try:
            moment = int(digits) if stamp["epoch"] else self._moment(digits + "00" * in_minutes)
        except ValueError:
            return None
        earliest = self.start - _SLACK_SECONDS - (_MINUTE if in_minutes else 1)
        latest = self.end + _SLACK_SECONDS
        if earliest <= moment <= latest:
            return 0
        shifts = _SHIFTS if not in_minutes else _ZONES if stamp["date"] else ()
        for unit, longest in shifts:
            shift = round((moment - (earliest + latest) / 2) / unit) * unit
            if earliest <= moment - shift <= latest and abs(shift) <= longest:
                return shift
        return None

    def _moment(self, digits: str) -> float:
        """A stamp is read as UTC; its own zone then shows as a shift."""
        if len(digits) > len("HHMMSS"):
            return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
        seconds = int(digits[:2]) * _HOUR + int(digits[2:4]) * _MINUTE + int(digits[4:])
        return seconds + round((self.start - seconds) / _DAY) * _DAY


def agreed_stamps(baselines: Sequence[tuple[Iterable[str], Clock]]) -> dict[str, str]:
    """What each stamp that all baselines have stands for, in every run and whatever the time.

    Baselines lie over a second apart, so such a stamp is a constant, unless it is in minutes.
    """
    first, *others = (
        {
            stamp[0]: clock.read(stamp) if _is_in_minutes(stamp) else stamp[0]
            for text in texts
            for stamp in STAMP.finditer(text)
        }
        for texts, clock in baselines
    )
    return {
        text: meaning if all(other[text] == meaning for other in others) else text
        for text, meaning in first.items()
        if all(text in other for other in others)
    }


def _digits(stamp: re.Match[str]) -> str:
    return re.sub(r"\D", "", "".join(filter(None, stamp.groups())))


def _is_in_minutes(stamp: re.Match[str]) -> bool:
    return len(_digits(stamp)) in (len("HHMM"), len("YYYYMMDDHHMM"))
