"""Holds rows and files, as each step left them, to what the runs with no kill had at such times."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from drillkit.judge.compare.differences import RELINKED, Difference, closest, unlike
from drillkit.judge.compare.matching import Renaming
from drillkit.judge.compare.pairs import Comparison, Pair
from drillkit.judge.normalize.shapes import Fact
from drillkit.judge.normalize.steps import parallel_steps, redone_tasks, steps_of
from drillkit.judge.normalize.view import Subject, View, grouped
from drillkit.records.attempts import FILE
from drillkit.records.history import INTERIM_CUT
from drillkit.records.points import node_of


class _Version(NamedTuple):
    subject: Subject
    steps: list[int]
    is_judged: bool
    """Its task was alone, and did not go back over work that a kill had lost."""
    is_first: bool
    """Its task was the first to end after a kill."""


class Interim:
    def __init__(self, baselines: Sequence[View]) -> None:
        lives = [view.history.last for view in baselines]
        self._parallel = {
            node_of(x.name) for life in lives for step in parallel_steps(life) for x in step
        }
        runs = [self._versions(view) for view in baselines]
        cut = [
            run
            for run, x in zip(runs, baselines, strict=True)
            if INTERIM_CUT in x.history.uncompared
        ]
        self._end = min(map(_last_steps, cut), default=None)
        """Past these steps, some baseline has no readings."""
        runs = [[each for each in run if self._is_read(each)] for run in runs]
        counts: defaultdict[tuple[str, str], int] = defaultdict(int)
        for run in runs:
            for key in {(x.subject.where, x.subject.shape) for x in run if x.is_judged}:
                counts[key] += 1
        self._unsteady = {where for (where, _), count in counts.items() if count < len(runs)}
        self.unjudged = self._unsteady | {x.subject.where for x in runs[0] if not x.is_judged}
        """The files and tables whose content between steps varies with no kill, or may."""
        self._demanded = [
            x for x in runs[0] if x.is_judged and x.subject.where not in self._unsteady
        ]
        usual = [*(x.subject for run in runs for x in run), *baselines[0].effects]
        self._usual = grouped({(x.node, x.shape): x for x in usual}.values(), lambda x: x.where)
        self._shapes = {each.shape for each in usual}
        self._by_shape = grouped((x.subject for x in runs[0]), lambda x: x.shape)
        self._by_node = {(x.subject.node, x.subject.shape) for run in runs for x in run}

    def broken_by(self, comparison: Comparison) -> Iterator[Pair]:
        view = comparison.actual
        versions = list(filter(self._is_read, self._versions(view)))
        # What the killed life left, such as half a file, shows in the first reading after it.
        leftovers = {x.subject.where for x in versions if x.is_first and x.subject.method == FILE}
        leftovers -= self._usual.keys()
        free = self._unsteady | leftovers
        for own, _, is_judged, is_first in versions:
            is_usual = (own.node, own.shape) in self._by_node or (
                is_first and own.shape in self._shapes
            )
            if is_judged and not is_usual and own.where not in free:
                yield self._wrong(own)
            elif is_judged and own.attempts[0].life == len(view.history.lives) - 1:
                yield from self._relinked(own, comparison.renaming)
        shapes = {each.shape for each in (*(x.subject for x in versions), *view.effects)}
        # Readings may stop early, so only those before the last one can be missed.
        last = _last_steps(versions)
        for usual, steps, *_ in self._demanded:
            if steps < last and usual.shape not in shapes:
                words = f"never has the content that {usual.node} gives it with no kill"
                yield Pair(usual, None, "missing", (_difference(usual, words),), is_interim=True)

    def _is_read(self, version: _Version) -> bool:
        return self._end is None or version.steps < self._end

    def _relinked(self, own: Subject, renaming: Renaming) -> Iterator[Pair]:
        """Only the last life must use the ids that the run ends with."""

        def fact(subject: Subject) -> Fact:
            return Fact("", tuple(subject.shaped.ids))

        usual = [x for x in self._by_shape[own.shape] if len(x.shaped.ids) == len(own.shaped.ids)]
        if usual and not any(renaming.allows(fact(each), fact(own)) for each in usual):
            yield Pair(usual[0], own, "changed", (_difference(own, RELINKED),), is_interim=True)

    def _wrong(self, own: Subject) -> Pair:
        def differences(usual: Subject, actual: Subject) -> list[Difference]:
            return unlike(usual.shaped.shape, actual.shaped.shape, actual.shaped.place)

        if not (usual := self._usual.get(own.where)):
            words = "is there, and never with no kill"
            return Pair(None, own, "extra", (_difference(own, words),), is_interim=True)
        usual = [each for each in usual if each.node == own.node] or usual
        nearest, _ = next(closest(usual, [own], lambda *pair: len(differences(*pair))))
        found = _difference(own, "has the content of another step")
        found = next(iter(differences(nearest, own)), found)._replace(key=found.key)
        return Pair(nearest, own, "changed", (found,), is_interim=True)

    def _versions(self, view: View) -> list[_Version]:
        history = view.history
        if not history.interim:
            return []
        tasks = {(n, x.name): x for n, life in enumerate(history.lives) for x in life.tasks}
        furthest = max((steps_of(x) for life in history.lives[:-1] for x in life.tasks), default=[])
        behind = {id(x) for x in redone_tasks(history) if steps_of(x) < furthest}
        ended = [[x for x in life.tasks if x.ending == "returned"] for life in history.lives[1:]]
        firsts = {id(min(own, key=lambda x: x.ended or 0)) for own in ended if own}
        versions = []
        for attempt in history.interim:
            task, subject = tasks.get((attempt.life, attempt.task)), view.effect(attempt)
            if task and subject:
                is_alone = self._parallel.isdisjoint(map(node_of, task.name.split("/")))
                is_judged = is_alone and id(task) not in behind
                versions.append(_Version(subject, steps_of(task), is_judged, id(task) in firsts))
        return versions


def _last_steps(versions: Sequence[_Version]) -> list[int]:
    return max((each.steps for each in versions), default=[])


def _difference(subject: Subject, words: str) -> Difference:
    key = f"{subject.where} between steps"
    return Difference(subject.shaped.place, subject.value, None, claim=words, key=key)
