"""Few paths that reach all that the search did. Each costs runs with no kill of its own."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Self

from drillkit.plan.exploring.features import Feature, features_of
from drillkit.records.history import History
from drillkit.records.paths import CALL, NO_CALL, RunPath


class Found(NamedTuple):
    path: RunPath
    features: frozenset[Feature]
    met: frozenset[str]
    """The keys of its decisions."""
    tasks: int

    @classmethod
    def of(cls, path: RunPath, history: History) -> Self:
        met = frozenset(key for x in history.decisions for key in (x.key, x.narrow_key))
        return cls(path, features_of(history), met, len(history.last.tasks))


def cover(found: Sequence[Found], known: Collection[Feature]) -> list[Found]:
    """Greedily, and without those that later picks have made needless."""
    left = {feature for each in found for feature in each.features}.difference(known)
    wanted, chosen = frozenset(left), []
    while left:
        best = min(found, key=lambda x: (-len(x.features & left), len(x.path.steering), x.tasks))
        chosen.append(best)
        left -= best.features
    for each in chosen[::-1]:
        if wanted <= {feature for x in chosen if x is not each for feature in x.features}:
            chosen.remove(each)
    return chosen


def groups_to_join(paths: Sequence[Found]) -> list[list[Found]]:
    """Paths whose choices might all be made in one run."""
    groups: list[list[Found]] = []
    for each in paths:
        if group := next((x for x in groups if all(_go_together(each, y) for y in x)), None):
            group.append(each)
        else:
            groups.append([each])
    return [group for group in groups if group[1:]]


def halves(groups: Sequence[list[Found]]) -> list[list[Found]]:
    parts = (part for x in groups for part in (x[: len(x) // 2], x[len(x) // 2 :]))
    return [part for part in parts if part[1:]]


def joined(group: Sequence[Found]) -> RunPath:
    """Tools that they call in the same turn are called one after the other."""
    options: dict[str, dict[str, None]] = {}
    for key, option in (choice for each in group for choice in each.path.choices.items()):
        options.setdefault(key, {})[option] = None
    steering = (f"{key}={','.join(own)}" for key, own in options.items())
    return RunPath(input=group[0].path.input, steering=tuple(steering))


def _go_together(one: Found, other: Found) -> bool:
    mine, theirs = one.path.choices, other.path.choices
    return (
        one.path.input == other.path.input
        # Neither ends the run, or turns off, before the other's first choice.
        and next(iter(mine)) in other.met
        and next(iter(theirs)) in one.met
        and all(_can_follow(key, mine[key], theirs[key]) for key in mine.keys() & theirs.keys())
    )


def _can_follow(key: str, one: str, other: str) -> bool:
    """A tool that has been called is not called again, which a service might take for a repeat."""
    is_a_plan = key.endswith(f":{CALL}") and "@" not in key and NO_CALL not in (one, other)
    return one == other or (is_a_plan and set(_tools(one)).isdisjoint(_tools(other)))


def _tools(plan: str) -> Iterator[str]:
    return (name for turn in plan.split(",") for name in turn.split("+"))
