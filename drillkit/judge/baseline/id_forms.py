"""What the ids that runs with no kill gave in one place have in common."""

import itertools
from collections.abc import Collection, Iterator

from drillkit.common.tokens import SHORTEST_ID, UUID
from drillkit.judge.normalize.vocabulary import ALPHABETS

_FEWEST_SAMPLES = 3
_SHORTEST_FIXED = 2  # Three random hex ids share two digits in a row once in 65,536 times.
_LENGTH_SLACK = 2


class IdForm:
    def __init__(self, samples: Collection[str]) -> None:
        alphabets = (x for x in (UUID, *ALPHABETS.values()) if all(map(x.fullmatch, samples)))
        self._alphabet = next(alphabets, None)
        least, most = min(map(len, samples)), max(map(len, samples))
        is_fixed = least == most and self._alphabet is not ALPHABETS["digits"]
        slack = 0 if is_fixed else _LENGTH_SLACK
        longer = slack if most < SHORTEST_ID or least < most else 0  # A declared id may count up.
        self._lengths = range(least - slack, most + longer + 1)
        # An amount may be packed beside the random part, in an encoding that cannot be opened.
        is_telling = len(samples) >= _FEWEST_SAMPLES and self._alphabet is not UUID
        self._from_start = list(_fixed(samples)) if is_telling else []
        self._from_end = list(_fixed([each[::-1] for each in samples])) if is_telling else []

    def admits(self, token: str) -> bool:
        return (
            len(token) in self._lengths
            and not _is_blank(token)
            and bool(not self._alphabet or self._alphabet.fullmatch(token))
            and all(token.startswith(part, at) for at, part in self._from_start)
            and all(token[::-1].startswith(part, at) for at, part in self._from_end)
        )


def _is_blank(token: str) -> bool:
    """As the nil UUID is."""
    return len(token) >= SHORTEST_ID and len(set(token) - {"-"}) == 1


def _fixed(samples: Collection[str]) -> Iterator[tuple[int, str]]:
    """The stretches that all have at the same index."""
    columns = enumerate(zip(*samples, strict=False))
    for is_same, group in itertools.groupby(columns, lambda column: len(set(column[1])) == 1):
        if is_same and len(stretch := list(group)) >= _SHORTEST_FIXED:
            yield stretch[0][0], "".join(column[0] for _, column in stretch)
