"""Tells when each line of a life's output was printed, from the text that its probe saw go by."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from drillkit.common.limits import MAX_PRINTED_BYTES
from drillkit.records.history import Line
from drillkit.trial.output import Entry

_KNOWN_BY = 80  # characters at the end of a line, since the probe keeps only the end of much text


class Moment(NamedTuple):
    runs_begun: int
    in_a_run: bool
    in_a_task: bool

    def when(self, runs: int) -> Literal["before", "during", "between", "after"] | None:
        """In a life that has had so many `runs`."""
        if self.in_a_run or self.in_a_task:
            return "during"
        if not runs:
            return None
        if self.runs_begun == runs:
            return "after"
        return "between" if self.runs_begun else "before"


class Printed:
    def __init__(self) -> None:
        self._pieces: deque[tuple[str, Moment]] = deque()
        self._size = 0
        self._children: set[Moment] = set()

    def add(self, text: str, moment: Moment) -> None:
        self._pieces.append((text, moment))
        self._size += len(text)
        while self._size > 2 * MAX_PRINTED_BYTES:
            self._size -= len(self._pieces.popleft()[0])

    def child_started(self, moment: Moment) -> None:
        self._children.add(moment)

    def lines(self, entries: Sequence[Entry], runs: int) -> tuple[Line, ...]:
        """What the probe did not see is put down to a child, or else goes with the next line."""
        seen = defaultdict(list)
        for text, moment in self._seen():
            seen[_known_by(text)].append(moment)
        lines: list[Line] = []
        following = end = Moment(runs, in_a_run=False, in_a_task=False)
        at_work = next((x for x in self._children if x.when(runs) == "during"), None)
        for entry in reversed(entries):
            if moments := seen.get(_known_by(entry.last_line)):
                following = moment = moments.pop()
            else:
                is_the_last_word = not lines and end in self._children
                moment = at_work if at_work and not is_the_last_word else following
            lines.append(Line(content=entry.content, when=moment.when(runs)))
        return tuple(reversed(lines))

    def _seen(self) -> Iterator[tuple[str, Moment]]:
        """Each line, and when the last of it that is not blank was printed."""
        line, last = "", None
        for text, moment in self._pieces:
            for number, part in enumerate(text.split("\n")):
                if number and last:
                    yield line, last
                    line, last = "", None
                if part.strip():
                    last = moment
                line = (line + part)[-10 * _KNOWN_BY :]
        if last:
            yield line, last


def _known_by(line: str) -> str:
    return line.strip()[-_KNOWN_BY:]
