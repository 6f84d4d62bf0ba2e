"""Finds readings of a trial's own clock in text."""

import contextlib
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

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
_PART_OF_A_STAMP = re.compile(r"\d\d(?::\d\d|\d\d[-/]\d\d|\d{6})")  # It is quicker to look for.
CLOCK = "<clock"
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_SLACK_SECONDS = 1
_MOST_OFFSETS_TRIED = 1000

# Time zones and expiries shift a reading by a round amount, which is kept and compared.
# Each pair is a unit, and the longest shift in that unit.
_SHIFTS = ((5 * _MINUTE, 400 * _DAY), (_MINUTE, _DAY))
_ZONES = ((15 * _MINUTE, 14 * _HOUR),)


class Offset(NamedTuple):
    """By how many seconds a stamp may lie ahead of the clock that it was made from."""

    least: float
    most: float

    def __and__(self, other: "Offset") -> "Offset":
        return Offset(max(self.least, other.least), min(self.most, other.most))

    @property
    def is_possible(self) -> bool:
        return self.least <= self.most


class Reading(NamedTuple):
    moment: float
    """Without a round shift."""
    tick: float
    """The seconds of its last digit."""
    offset: Offset


@dataclass(frozen=True)
class Clock:
    """The span of one trial."""

    start: float
    end: float
    offsets: tuple[Offset, ...] = ()
    """Those that are not round, such as 90 seconds, and that runs with no kill have shown."""

    def mask(self, text: str, agreed: Mapping[str, str]) -> str:
        return self.take_readings(text, agreed)[0]

    def take_readings(
        self, text: str, agreed: Mapping[str, str]
    ) -> tuple[str, tuple[Reading, ...]]:
        """The masked text, and what was masked in it."""
        if not _PART_OF_A_STAMP.search(text):
            return text, ()
        readings = []

        def take(stamp: re.Match[str]) -> str:
            if stamp[0] in agreed:
                return agreed[stamp[0]]
            if (shift := self._shift(stamp)) is None:
                return stamp[0]
            if not _is_in_minutes(stamp):
                readings.append(self._reading(stamp, shift))
            return _marker(shift)

        return STAMP.sub(take, text), tuple(readings)

    def read(self, stamp: re.Match[str]) -> str:
        shift = self._shift(stamp)
        return stamp[0] if shift is None else _marker(shift)

    def offset_of(self, stamp: re.Match[str]) -> Offset | None:
        with contextlib.suppress(ValueError):
            return None if _is_in_minutes(stamp) else self._reading(stamp, 0).offset
        return None

    def _reading(self, stamp: re.Match[str], shift: int) -> Reading:
        fraction = _fraction(stamp)
        moment, tick = self._seconds(stamp) - shift + float(f"0.{fraction}"), 10 ** -len(fraction)
        offset = Offset(
            moment - self.end - _SLACK_SECONDS, moment + tick - self.start + _SLACK_SECONDS
        )
        return Reading(moment, tick, offset)

    def _shift(self, stamp: re.Match[str]) -> int | None:
        in_minutes = _is_in_minutes(stamp)
        try:
            moment = self._seconds(stamp)
        except ValueError:
            return None
        earliest = self.start - _SLACK_SECONDS - (_MINUTE if in_minutes else 1)
        latest = self.end + _SLACK_SECONDS
        if earliest <= moment <= latest:
            return 0
        own = self.offset_of(stamp) if self.offsets else None
        if own and any((own & each).is_possible for each in self.offsets):
            return 0
        shifts = _SHIFTS if not in_minutes else _ZONES if stamp["date"] else ()
        for unit, longest in shifts:
            shift = round((moment - (earliest + latest) / 2) / unit) * unit
            if earliest <= moment - shift <= latest and abs(shift) <= longest:
                return shift
        return None

    def _seconds(self, stamp: re.Match[str]) -> float:
        digits = _digits(stamp)
        return (
            int(digits) if stamp["epoch"] else self._moment(digits + "00" * _is_in_minutes(stamp))
        )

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


def agreed_offsets(
    baselines: Sequence[tuple[Iterable[str], Clock]], constant: Container[str]
) -> tuple[Offset, ...]:
    """The offsets that are not round, and at which every baseline has a stamp."""
    found: list[set[Offset]] = []
    odd: set[Offset] = set()
    for texts, clock in baselines:
        stamps = [x for text in texts for x in STAMP.finditer(text) if x[0] not in constant]
        offsets = [(x, offset) for x in stamps if (offset := clock.offset_of(x))]
        found.append({offset for _, offset in offsets})
        odd.update(offset for x, offset in offsets if clock.read(x) == x[0])
    agreed: list[Offset] = []
    for offset in sorted(odd)[:_MOST_OFFSETS_TRIED]:
        is_known = agreed and (offset & agreed[-1]).is_possible
        if not is_known and all(any((offset & x).is_possible for x in own) for own in found):
            agreed.append(offset)
    return tuple(agreed)


def _marker(shift: int) -> str:
    return f"{CLOCK}{shift // _MINUTE:+}m>" if shift else f"{CLOCK}>"


def _fraction(stamp: re.Match[str]) -> str:
    """The digits after the seconds, down to microseconds."""
    rest = stamp.string[stamp.end(stamp.lastindex or 0) : stamp.end()]
    return re.sub(r"\D", "", re.split("[+-]", rest)[0])[:6]


def _digits(stamp: re.Match[str]) -> str:
    return re.sub(r"\D", "", "".join(filter(None, stamp.groups())))


def _is_in_minutes(stamp: re.Match[str]) -> bool:
    return len(_digits(stamp)) in (len("HHMM"), len("YYYYMMDDHHMM"))
