"""Which points of a path that was found are unlike those of the paths before it."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from drillkit.plan.exploring.features import effects_of, of_approvals, site_of, without_ids
from drillkit.plan.points import Candidate
from drillkit.records.history import History
from drillkit.records.points import Point, node_path


class KnownPoints:
    def __init__(self) -> None:
        self._first_met: dict[tuple[object, ...], tuple[str, str]] = {}

    def add(self, points: Sequence[Candidate], baseline: History) -> list[Candidate]:
        """Returns those that are new.

        No point stands for another of its own task or fan-out: more is done by the later one.
        """
        signatures, new = Signatures(baseline), []
        for each in points:
            signature = signatures.of(each.point)
            step = each.path, re.sub(r"\[\d+\]", "", each.point.task)
            if self._first_met.get(signature, step) == step:
                new.append(each)
            if each.in_every_baseline:
                self._first_met.setdefault(signature, step)
        return new


class Signatures:
    """Points with one signature strike the same code as it does the same thing, in whichever
    round and on whichever path."""

    def __init__(self, history: History) -> None:
        self._deeds: defaultdict[str, Counter[object]] = defaultdict(Counter)
        steps = Counter(task.position for task in history.last.tasks)
        approvals = list(of_approvals(history))
        for task in history.last.tasks:
            answers = [x for x in approvals if x.node == node_path(task.name)]
            facts = task.ending, task.wrote, task.led_to, steps[task.position] > 1, *answers
            self._deeds[task.name][facts] += 1
        for call in history.last.tools:
            self._deeds[call.task][call.name] += 1
        for effect in effects_of(history):
            self._deeds[effect.task][site_of(effect)] += 1

    def of(self, point: Point) -> tuple[object, ...]:
        request, _, occurrence = point.request.partition("#")
        deeds = frozenset((deed, times > 1) for deed, times in self._deeds[point.task].items())
        place = point.kind, node_path(point.task), without_ids(request), bool(occurrence)
        return *place, point.unsaved, point.late, deeds
