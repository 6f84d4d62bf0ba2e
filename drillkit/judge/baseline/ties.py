"""Values that vary between the runs with no kill, but are equal to each other in every one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from drillkit.judge.compare.differences import Difference
from drillkit.judge.normalize.shapes import Slot, canonical
from drillkit.judge.normalize.view import Address, Subject, View

Where = tuple[Address, Slot]


class Ties:
    def __init__(self, baselines: Sequence[View], is_free: Callable[[Where], bool]) -> None:
        runs = [_values(view) for view in baselines]
        groups: defaultdict[object, list[Where]] = defaultdict(list)
        for at in runs[0]:
            values = tuple(tuple(run[at][1]) if at in run else () for run in runs)
            if all(values) and len(set(values)) > 1 and not is_free(at):
                groups[values].append(at)
        self._groups = [group for group in groups.values() if len(group) > 1]

    def broken_by(self, view: View) -> Iterator[tuple[Subject, Difference]]:
        own = _values(view) if self._groups else {}
        for group in self._groups:
            first, *others = [at for at in group if at in own] or group[:1]
            if odd := next((at for at in others if own[at][1] != own[first][1]), None):
                place, words = (
                    odd[1].place,
                    f"differs from {first[1].place.name}; with no kill, never",
                )
                yield (
                    own[odd][0],
                    Difference(place, None, None, claim=words, key=f"{place.general} tie"),
                )


def _values(view: View) -> dict[Where, tuple[Subject, list[str]]]:
    found: dict[Where, tuple[Subject, list[str]]] = {}
    for address, subject, shaped in view.parts():
        for slot, taken in shaped.taken.items():
            found.setdefault((address, slot), (subject, []))[1].append(canonical(taken.value))
    return {at: (subject, sorted(values)) for at, (subject, values) in found.items()}
