"""Pairs the facts of two runs under one consistent renaming of their ids.

A pair is made only if the renaming stays one-to-one, so a full match is a proof. The search is
greedy, and so close to linear. Only where that leaves facts over although the runs could still be
equal does it refine colours and try each choice.
"""

import itertools
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from drillkit.judge.normalize.shapes import Fact

_CANDIDATES_TRIED = 50
_CHOICES_TRIED = 200


Colours = tuple[list[int], list[int]]


class Renaming:
    def __init__(self) -> None:
        self.forward: dict[str, str] = {}
        self.backward: dict[str, str] = {}

    def conflicts(self, expected: Fact, actual: Fact) -> Iterator[int]:
        """The gaps at which pairing these two would break the renaming."""
        forward: dict[str, str] = {}
        backward: dict[str, str] = {}
        for gap, (old, new) in enumerate(zip(expected.ids, actual.ids, strict=True)):
            known_new = self.forward.get(old) or forward.setdefault(old, new)
            known_old = self.backward.get(new) or backward.setdefault(new, old)
            if (known_old, known_new) != (old, new):
                yield gap

    def allows(self, expected: Fact, actual: Fact) -> bool:
        return next(self.conflicts(expected, actual), None) is None


class Match(NamedTuple):
    pairs: dict[int, int]
    """From the index of an expected fact to that of an actual one."""
    renaming: Renaming
    gave_up: bool = False
    """Facts are left over, but the search ended before it had shown that some must be."""


def match(expected: Sequence[Fact], actual: Sequence[Fact]) -> Match:
    colours = _numbered([fact.shape for fact in expected], [fact.shape for fact in actual])
    greedy = _Pairing(expected, actual, colours).run()
    if len(greedy.pairs) == len(expected):
        return greedy
    budget = iter(range(_CHOICES_TRIED))
    found = _search(expected, actual, colours, budget)
    return found or greedy._replace(gave_up=next(budget, None) is None)


class _Side:
    """The facts of one run that have no partner yet, by colour and by the id in each gap."""

    def __init__(self, facts: Sequence[Fact], colours: Sequence[int]) -> None:
        self.facts, self.colours = facts, colours
        # A plain dict gets slow to iterate once its first entries are deleted.
        self.open: defaultdict[Hashable, OrderedDict[int, None]] = defaultdict(OrderedDict)
        for index in range(len(facts)):
            for key in self._keys(index):
                self.open[key][index] = None

    def close(self, index: int) -> None:
        for key in self._keys(index):
            del self.open[key][index]

    def _keys(self, index: int) -> list[Hashable]:
        colour = self.colours[index]
        return [colour, *((colour, gap, each) for gap, each in enumerate(self.facts[index].ids))]


class _Pairing:
    def __init__(self, expected: Sequence[Fact], actual: Sequence[Fact], colours: Colours) -> None:
        self._expected, self._actual = _Side(expected, colours[0]), _Side(actual, colours[1])
        self._match = Match({}, Renaming())
        self._settled: set[int] = set()
        self._to_check = deque(range(len(expected)))
        self._to_choose = list(reversed(range(len(expected))))
        self._users: defaultdict[str, list[int]] = defaultdict(list)
        for index, fact in enumerate(expected):
            for each in fact.ids:
                self._users[each].append(index)

    def run(self) -> Match:
        """Make every pair that is forced before any that is a choice."""
        while self._to_check or self._to_choose:
            may_choose = not self._to_check
            index = self._to_choose.pop() if may_choose else self._to_check.popleft()
            if index not in self._settled:
                self._try(index, may_choose)
        return self._match

    def _try(self, index: int, may_choose: bool) -> None:
        fact, colour = self._expected.facts[index], self._expected.colours[index]
        renaming = self._match.renaming
        groups = [(self._expected.open[colour], self._actual.open[colour])]
        groups += [
            (self._expected.open[colour, gap, old], self._actual.open[colour, gap, new])
            for gap, old in enumerate(fact.ids)
            if (new := renaming.forward.get(old))
        ]
        rivals, candidates = min(groups, key=lambda group: len(group[0]) + len(group[1]))
        if not may_choose and (len(rivals) > 1 or len(candidates) > 1):
            return
        self._settled.add(index)
        self._expected.close(index)
        for candidate in itertools.islice(candidates, _CANDIDATES_TRIED):
            if renaming.allows(fact, self._actual.facts[candidate]):
                self._pair(index, candidate)
                return

    def _pair(self, index: int, partner: int) -> None:
        self._match.pairs[index] = partner
        self._actual.close(partner)
        renaming = self._match.renaming
        ids = zip(self._expected.facts[index].ids, self._actual.facts[partner].ids, strict=True)
        for old, new in ids:
            if old not in renaming.forward:
                renaming.forward[old], renaming.backward[new] = new, old
                self._to_check.extend(self._users[old])
                self._to_choose.extend(reversed(self._users[old]))


def _search(
    expected: Sequence[Fact], actual: Sequence[Fact], colours: Colours, budget: Iterator[int]
) -> Match | None:
    refined = _refine(expected, actual, colours)
    if refined is None:
        return None
    attempt = _Pairing(expected, actual, refined).run()
    if len(attempt.pairs) == len(expected):
        return attempt
    left, right = refined
    sizes = Counter(left)
    open_choices = (index for index, colour in enumerate(left) if sizes[colour] > 1)
    chosen = min(open_choices, key=lambda index: index in attempt.pairs, default=None)
    if chosen is None:
        return None
    partners = (index for index, colour in enumerate(right) if colour == left[chosen])
    for partner, _ in zip(partners, budget, strict=False):
        pinned = left.copy(), right.copy()
        pinned[0][chosen] = pinned[1][partner] = -1
        if found := _search(expected, actual, pinned, budget):
            return found
    return None


def _refine(expected: Sequence[Fact], actual: Sequence[Fact], colours: Colours) -> Colours | None:
    """Split colours by how facts share ids. None once that shows the runs to differ."""
    classes = 0
    while Counter(colours[0]) == Counter(colours[1]):
        if classes == (classes := len(set(colours[0]))):
            return colours
        roles: dict[Hashable, int] = {}
        colours = _numbered(
            _with_neighbours(expected, colours[0], roles),
            _with_neighbours(actual, colours[1], roles),
        )
    return None


def _with_neighbours(
    facts: Sequence[Fact], colours: Sequence[int], roles: dict[Hashable, int]
) -> list[Hashable]:
    uses: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for fact, colour in zip(facts, colours, strict=True):
        for gap, each in enumerate(fact.ids):
            uses[each].append((colour, gap))
    role = {each: roles.setdefault(tuple(sorted(at)), len(roles)) for each, at in uses.items()}
    return [(colours[index], *map(role.get, fact.ids)) for index, fact in enumerate(facts)]


def _numbered(left: Sequence[Hashable], right: Sequence[Hashable]) -> Colours:
    numbers = {key: number for number, key in enumerate(dict.fromkeys([*left, *right]))}
    return [numbers[key] for key in left], [numbers[key] for key in right]
