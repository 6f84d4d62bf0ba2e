"""Finds readings of a trial's own clock in text."""

import re
from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, datetime

STAMP = re.compile(
    r"""(?<![0-9A-Za-z])(?:
      (?P<date>\d{4}[-/]\d\d[-/]\d\d)[T_ ](?P<time>\d\d[-:.]?\d\d(?:[-:.]?\d\d)?)(?:[.,]\d+)?
    | (?P<packed>20\d{6}[-T_]?\d{6})(?:[._]?\d{3,6})?(?![0-9A-Ya-z])
    | (?<!\d\.)(?P<epoch>[12]\d{9})(?:\d{3}){0,3}(?:\.\d+)?(?![0-9A-Za-z])
    | (?P<clock>\d\d:\d\d(?::\d\d)?)(?:\.\d+)?(?![0-9])
    )""",
    re.VERBOSE,
)
CLOCK = "<clock"
_DAY = 86_400
_SLACK_SECONDS = 1
# Time zones and expiries shift a reading by a round amount. The shift is kept, and compared.
_ROUND_SHIFT_SECONDS = 300
_LONGEST_SHIFT_SECONDS = 400 * _DAY


@dataclass(frozen=True)
class Clock:
    """The span of one trial."""

    start: float
    end: float

    def mask(self, text: str, constants: Container[str] = ()) -> str:
        """`constants` are stamps that every baseline had, so they are not shifted readings."""

        def replace(stamp: re.Match[str]) -> str:
            shift = self._shift(stamp)
            if shift is None or (shift and stamp[0] in constants):
                return stamp[0]
            return f"{CLOCK}{shift // 60:+}m>" if shift else f"{CLOCK}>"

        return STAMP.sub(replace, text)

    def _shift(self, stamp: re.Match[str]) -> int | None:
        digits = re.sub(r"\D", "", "".join(filter(None, stamp.groups())))
        in_minutes = not stamp["epoch"] and len(digits) in (4, 12)
        try:
            moment = int(digits) if stamp["epoch"] else self._moment(digits + "00" * in_minutes)
        except ValueError:
            return None
        earliest = self.start - _SLACK_SECONDS - (60 if in_minutes else 1)
        latest = self.end + _SLACK_SECONDS
        if earliest <= moment <= latest:
            return 0
        shift = round((moment - (earliest + latest) / 2) / _ROUND_SHIFT_SECONDS)
        shift *= _ROUND_SHIFT_SECONDS
        fits = earliest <= moment - shift <= latest and abs(shift) <= _LONGEST_SHIFT_SECONDS
        return shift if fits and not in_minutes else None

    def _moment(self, digits: str) -> float:
        """A stamp is read as UTC; its own zone then shows as a shift."""
        if len(digits) > len("HHMMSS"):
            return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
        seconds = int(digits[:2]) * 3600 + int(digits[2:4]) * 60 + int(digits[4:])
        return seconds + round((self.start - seconds) / _DAY) * _DAY
