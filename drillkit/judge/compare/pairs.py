"""Sets a run beside the baseline: what is the same, extra, missing or changed."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from drillkit.judge.compare.differences import Difference, closest, unlike
from drillkit.judge.compare.matching import Renaming, match
from drillkit.judge.normalize.printed import differ_only_in_counts
from drillkit.judge.normalize.shapes import Fact
from drillkit.judge.normalize.view import PRINTED, REPLY, Subject, View

Mark = Literal["same", "extra", "missing", "changed", "tolerated"]

_FIRST_ID = 2  # A subject's fact starts with two names of its own.


@dataclass(frozen=True)
class Pair:
    expected: Subject | None
    actual: Subject | None
    mark: Mark
    differences: tuple[Difference, ...] = ()
    is_interim: bool = False
    """These are a row or a file as a step left it, and not as the run did."""

    @property
    def subject(self) -> Subject:
        subject = self.actual or self.expected
        assert subject
        return subject

    @property
    def is_effect(self) -> bool:
        return bool(self.subject.attempts)


@dataclass(frozen=True)
class Comparison:
    expected: View
    actual: View
    pairs: list[Pair]
    renaming: Renaming
    suspected: list[Pair] = field(default_factory=list)
    """Each has one difference that chance could explain."""
    gave_up: bool = False
    """Its ids were too much alike to tell whether they can be renamed consistently."""

    @property
    def unequal(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.mark not in ("same", "tolerated")]

    def held_to(self, breaches: Iterable[tuple[Subject, Difference]]) -> "Comparison":
        """With the claims that subjects break although they have the baseline's shape."""
        pairs = {pair.actual or pair.expected: pair for pair in self.pairs}
        suspected = []
        for subject, difference in breaches:
            pair = pairs[subject]
            if difference.key:
                suspected.append(replace(pair, mark="changed", differences=(difference,)))
            elif pair.expected and pair.mark != "missing":
                pairs[subject] = replace(
                    pair, mark="changed", differences=(*pair.differences, difference)
                )
        return replace(self, pairs=list(pairs.values()), suspected=suspected)

    def with_suspected(self) -> "Comparison":
        """To show what was found, where that was nothing else."""
        if self.unequal:
            return self
        pairs = {pair.subject: pair for pair in (*self.pairs, *self.suspected)}
        return replace(self, pairs=list(pairs.values()))

    def by_arrival(self, pairs: list[Pair]) -> list[Pair]:
        """In the order of the actual run, and then what it lacks."""
        arrival = {subject: index for index, subject in enumerate(self.actual.subjects)}
        return sorted(pairs, key=lambda pair: arrival.get(pair.subject, len(arrival)))


def compare(expected: View, actual: View) -> Comparison:
    (old_facts, old_owners), (new_facts, new_owners) = _facts(expected), _facts(actual)
    paired, renaming, gave_up = match(old_facts, new_facts)
    partners = {old_owners[old]: new_owners[new] for old, new in paired.items()}
    broken = {owner for index, owner in enumerate(old_owners) if index not in paired}
    equal = {old: new for old, new in partners.items() if old not in broken}
    pairs = [_by_count(old, new) for old, new in equal.items()]

    taken = set(equal.values())
    missing = [each for each in expected.subjects if each not in equal]
    extra = [each for each in actual.subjects if each not in taken]
    for likeness in _LIKENESSES:
        changed, missing, extra = _pair_up(missing, extra, likeness)
        for old, new in changed:
            found = _differences(old, new, expected.facts(old)[0], actual.facts(new)[0], renaming)
            mark: Mark = "tolerated" if _is_progress(old, new, expected) else "changed"
            pairs.append(Pair(old, new, mark, found))
    results = {each.shape for each in expected.result_lines}
    pairs += [Pair(old, None, _shortfall(old, expected)) for old in missing]
    pairs += [Pair(None, new, _surplus(new, results)) for new in extra]
    return Comparison(expected, actual, pairs, renaming, gave_up=gave_up)


_LIKENESSES: tuple[Callable[[Subject], Hashable], ...] = (
    lambda subject: subject.shape,
    lambda subject: (subject.operation, subject.node, subject.wording),
    lambda subject: subject if subject.is_optional else subject.operation,
)


def _facts(view: View) -> tuple[list[Fact], list[Subject]]:
    owned = [(fact, subject) for subject in view.subjects for fact in view.facts(subject)]
    return [fact for fact, _ in owned], [subject for _, subject in owned]


def _by_count(old: Subject, new: Subject) -> Pair:
    """Repeats that were folded into one subject may be more than the baseline's, but not fewer."""
    surplus = len(new.attempts) - len(old.attempts)
    has_fewer = surplus < 0 or len(new.versions) < len(old.versions)
    if has_fewer and not old.attempts[0].counts_once:
        return Pair(old, new, "missing")
    return Pair(old, new, "tolerated" if surplus else "same")


def _shortfall(subject: Subject, view: View) -> Mark:
    may_lose = subject.is_optional or any(map(view.rules.may_lose, subject.attempts))
    return "tolerated" if may_lose else "missing"


def _surplus(subject: Subject, usual: Container[str]) -> Mark:
    """A resume may remark on itself, but not print its result twice."""
    is_text = subject.where == PRINTED and isinstance(subject.value, str)
    is_remark = is_text and subject.shape not in usual
    return "tolerated" if subject.is_optional or is_remark else "extra"


def _is_progress(old: Subject, new: Subject, baseline: View) -> bool:
    steps = len(baseline.history.last.tasks)
    is_remark = old.is_optional and isinstance(old.value, str)
    return is_remark and differ_only_in_counts(old.shaped.text, new.shaped.text, steps)


def _pair_up(
    missing: list[Subject], extra: list[Subject], likeness: Callable[[Subject], Hashable]
) -> tuple[list[tuple[Subject, Subject]], list[Subject], list[Subject]]:
    alike: defaultdict[Hashable, tuple[list[Subject], list[Subject]]] = defaultdict(
        lambda: ([], [])
    )
    for side, subjects in enumerate((missing, extra)):
        for subject in subjects:
            alike[likeness(subject)][side].append(subject)

    def distance(old: Subject, new: Subject) -> int:
        return len(unlike(old.shaped.shape, new.shaped.shape, old.shaped.place))

    pairs = [pair for olds, news in alike.values() for pair in closest(olds, news, distance)]
    used = {subject for pair in pairs for subject in pair}
    return pairs, [old for old in missing if old not in used], [x for x in extra if x not in used]


def _differences(
    old: Subject, new: Subject, old_fact: Fact, new_fact: Fact, renaming: Renaming
) -> tuple[Difference, ...]:
    place = old.shaped.place
    if found := tuple(unlike(old.shaped.shape, new.shaped.shape, place)):
        return found
    if old.is_last_write != new.is_last_write:
        return (Difference(place.key("(is the last write)"), old.is_last_write, new.is_last_write),)
    # One of the two may have got no id in its reply.
    conflicts = (
        renaming.conflicts(old_fact, new_fact) if len(old_fact.ids) == len(new_fact.ids) else ()
    )
    gaps = (gap - _FIRST_ID for gap in conflicts)
    links = tuple(
        Difference(old.shaped.gaps[gap], old.shaped.ids[gap], new.shaped.ids[gap], is_link=True)
        for gap in gaps
        if 0 <= gap < len(old.shaped.gaps)
    )
    places = {member.place for member in old.shaped.members} or {place.key(REPLY)}
    return links or tuple(Difference(each, None, None, is_link=True) for each in sorted(places))
