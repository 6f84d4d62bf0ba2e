"""Finds what differs between two askings of one question: ids, times, addresses and secrets."""

import functools
import re
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, date, datetime
from typing import Literal

from drillkit.common.clocks import STAMP, Clock
from drillkit.common.tokens import LONGEST_ID, SHORTEST_ID, UUID, looks_random

Kind = Literal["text", "id", "time", "secret", "address", "folder"]
SHORTEST_SECRET = 6  # Anything shorter would be found all over ordinary text.

_ESCAPE = re.compile(r"(?<!\\)\\[nrt]")  # In quoted JSON, its letter is no part of the next word.
_ENCODED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{512,}")
_FOLDER = re.compile(r"(?<![\w.-])(?:/[\w.@-]+){0,12}/drillkit-\w+/(?:process|docker)-\d+")
_ADDRESS = re.compile(r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}:\d{1,5}(?!\d)")
_NUMBERED_CALL = re.compile(r"\bfunctions\.[\w-]{1,64}:\d+")
_TWELVE_HOURS = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d))? ?([AP])M\b", re.IGNORECASE)
_WORD = re.compile(rf"[A-Za-z0-9_-]{{{SHORTEST_ID},}}")
# The first branch is a decimal number, however long.
_PIECE = re.compile(rf"(?<![A-Za-z0-9])(?:\d+\.\d+(?![A-Za-z0-9])|[A-Za-z0-9]{{{SHORTEST_ID},}})")
_SPELLED = re.compile(r"[A-Z]+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)*")
_UNSPEAKABLE = re.compile(r"[^aeiouy]{6}", re.IGNORECASE)
_ROUND_NUMBER = re.compile(r"[1-9]\d*0000")
_SLACK_SECONDS = 2


class Scanner:
    def __init__(self, clock: Clock, secrets: Collection[str], call_ids: Collection[str]) -> None:
        self._call_ids = frozenset(call_ids)
        self._span = (clock.start - _SLACK_SECONDS, clock.end + _SLACK_SECONDS)
        self._wall_spans = [
            [datetime.fromtimestamp(moment, zone) for moment in self._span] for zone in (UTC, None)
        ]
        days = frozenset(moment.date() for span in self._wall_spans for moment in span)
        self.secrets = any_of({each for each in secrets if len(each) >= SHORTEST_SECRET})
        # Each finder sees only what those before it have left.
        self._finders: list[tuple[re.Pattern[str], Kind, Callable[[re.Match[str]], object]]] = [
            (self.secrets, "secret", bool),
            (_ESCAPE, "text", bool),
            (_ENCODED, "text", bool),
            (_FOLDER, "folder", bool),
            (_ADDRESS, "address", bool),
            (UUID, "id", bool),
            (_NUMBERED_CALL, "id", bool),
            (_written_days(days), "time", bool),
            (_TWELVE_HOURS, "time", self._is_twelve_hour_reading),
            (STAMP, "time", self._is_reading),
            (_iso_days(days), "time", bool),
            (_WORD, "id", self._is_whole_id),
            (_PIECE, "id", lambda found: _is_random(found[0])),
        ]

    def split(self, text: str, first_finder: int = 0) -> Iterator[tuple[Kind, str]]:
        """The whole text, in order."""
        if not text or first_finder == len(self._finders):
            yield "text", text
            return
        pattern, kind, accepts = self._finders[first_finder]
        done = 0
        for found in filter(accepts, pattern.finditer(text)):
            yield from self.split(text[done : found.start()], first_finder + 1)
            yield kind, found[0]
            done = found.end()
        yield from self.split(text[done:], first_finder + 1)

    def _is_whole_id(self, word: re.Match[str]) -> bool:
        """A url-safe id has - and _ in its alphabet, so its pieces cannot be judged one by one."""
        if word[0] in self._call_ids:
            return True
        pieces = re.split("[-_]", word[0])
        return (
            len(word[0]) <= LONGEST_ID
            and any(map(_is_scrambled, pieces))
            and _is_random("".join(pieces))
        )

    def _is_reading(self, stamp: re.Match[str]) -> bool:
        """People choose round times; any other was read from a clock."""
        if stamp["epoch"]:
            is_now = self._span[0] <= int(stamp["epoch"]) <= self._span[1]
            return is_now or bool(re.search(r"\.\d{3}", stamp[0]))
        last = stamp["time"] or stamp["packed"] or stamp["clock"]
        digits = re.sub(r"\D", "", (stamp["date"] or "") + last)
        day, time = (digits[:8], digits[8:]) if len(digits) > len("HHMMSS") else ("", digits)
        has_fraction = re.search(rf"{re.escape(last)}[.,_]?0*[1-9]", stamp[0])
        return bool(time[4:].strip("0") or has_fraction) or self._is_now(day, time[:4])

    def _is_twelve_hour_reading(self, found: re.Match[str]) -> bool:
        hour, minute, second, half = found.groups("00")
        of_day = int(hour) % 12 + 12 * (half in "Pp")
        return second != "00" or self._is_now("", f"{of_day:02}{minute}")

    def _is_now(self, day: str, minute: str) -> bool:
        return any(
            f"{start:%Y%m%d%H%M}" <= each + minute <= f"{end:%Y%m%d%H%M}"
            for start, end in self._wall_spans
            for each in ([day] if day else [f"{start:%Y%m%d}", f"{end:%Y%m%d}"])
        )


def any_of(literals: Collection[str], around: str = "{}") -> re.Pattern[str]:
    longest_first = sorted(literals, key=len, reverse=True)
    return re.compile(around.format("|".join(map(re.escape, longest_first)) or "(?!)"))


def _is_random(piece: str) -> bool:
    """A long word or a round amount is content, though it has the length of an id."""
    is_word = _SPELLED.fullmatch(piece) and not _UNSPEAKABLE.search(piece)
    is_amount = "." in piece or _ROUND_NUMBER.fullmatch(piece)
    return looks_random(piece) and not is_word and not is_amount


def _is_scrambled(piece: str) -> bool:
    has_mixed_case = piece not in (piece.lower(), piece.upper())
    return has_mixed_case and not _SPELLED.fullmatch(piece.rstrip("0123456789"))


@functools.lru_cache(maxsize=8)
def _written_days(days: frozenset[date]) -> re.Pattern[str]:
    def forms(day: date) -> str:
        month, number = rf"(?:{day:%B}|{day:%b}\.?)", rf"0?{day.day}(?:st|nd|rd|th)?"
        time = r"(?:\d\d:\d\d:\d\d (?:[A-Z]{3,4} )?)?"
        return (
            rf"{month}  ?{number},? {time}{day.year}|{number} (?:of )?{month},? {day.year}"
            rf"|0?{day.month}/0?{day.day}/{day.year}|0?{day.day}[./]0?{day.month}[./]{day.year}"
        )

    return _with_weekday(days, forms)


@functools.lru_cache(maxsize=8)
def _iso_days(days: frozenset[date]) -> re.Pattern[str]:
    return _with_weekday(days, lambda day: f"{day:%Y[-/]?%m[-/]?%d}(?![A-SU-Za-z])")


def _with_weekday(days: frozenset[date], forms: Callable[[date], str]) -> re.Pattern[str]:
    def pattern(day: date) -> str:
        weekday = f"(?:{day:%A}|{day:%a})"
        return rf"(?:{weekday},? )?(?:{forms(day)})(?!\d)(?:,? {weekday}\b| \({weekday}\))?"

    return re.compile(f"(?<![0-9A-Za-z])(?:{'|'.join(map(pattern, sorted(days)))})")
