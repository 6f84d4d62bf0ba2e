"""Order counts between steps of one graph, and within a task as far as all baselines kept it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from drillkit.judge.compare.matching import match
from drillkit.judge.compare.pairs import Comparison, compare
from drillkit.judge.normalize.shapes import Fact
from drillkit.judge.normalize.view import Subject, View
from drillkit.records.history import TaskRun
from drillkit.records.points import OUTSIDE

Graph = tuple[int, str]
"""One call of a graph: how deep it is, and the name of its first task."""
Position = tuple[tuple[Graph, int], ...]
Occurrence = tuple[str, int]
"""The shape of an effect, and how many of that shape came before it."""

_TASK = -1  # The depth of what stands for one task, whose steps are its effects.


class Disorder(NamedTuple):
    late: Subject
    early: Subject
    """It came before `late`, and with no kill after it."""
    may_be_chance: bool
    """Nothing but the runs themselves shows that the two are not sent at once."""


class Order:
    def __init__(self, baselines: Sequence[View]) -> None:
        first, *others = map(_positions, baselines)
        self._counts = Counter(shape for shape, _ in first)
        self._positions = {
            key: at
            for key, (at, _) in first.items()
            if all(x.get(key, ((),))[0] == at for x in others)
        }
        for baseline in baselines:
            while found := self._first_late(baseline):
                shapes = {found.late.shape, found.early.shape}
                self._positions = {x: at for x, at in self._positions.items() if x[0] not in shapes}
        for task, stretches in _stretches([first, *others]):
            for rank, stretch in enumerate(stretches):
                for key in self._positions.keys() & stretch:
                    self._positions[key] += (((_TASK, task), rank),)
        self.free = {
            subject.where
            for (one, at), (other, other_at) in itertools.pairwise(self._placed(baselines[0]))
            for subject in (one, other)
            if not (one.attempts[0].is_final_content or other.attempts[0].is_final_content)
            and not _precedes(at, other_at)
        }
        """The effects that may change places with another."""
        has_twins = max(self._counts.values(), default=0) > 1
        self._tells_twins_apart = has_twins and not any(
            self._crossed(compare(baselines[0], each)) for each in baselines[1:]
        )

    def broken_by(self, view: View, comparison: Comparison | None = None) -> Disorder | None:
        """With a `comparison`, effects that differ only in their ids are told apart too."""
        found = self._first_late(view, within_tasks=False) or self._first_late(view)
        return found or (
            self._crossed(comparison) if comparison and self._tells_twins_apart else None
        )

    def _placed(self, view: View) -> Iterator[tuple[Subject, Position]]:
        counts, seen = Counter(each.shape for each in view.arrivals), Counter[str]()
        for subject in view.arrivals:
            shape = subject.shape
            seen[shape] += 1
            # Of a repeat that is let pass, only the first is known; and of a delivery that may be
            # lost, the first to arrive need not be the first sent.
            is_known = seen[shape] == 1 or counts[shape] == self._counts[shape]
            if is_known and not view.rules.may_lose(subject.attempts[0]):
                position = self._positions.get((shape, seen[shape] - 1), ())
                is_free = view.rules.frees_order(subject.where)
                yield subject, tuple(x for x in position if not (is_free and x[0][0] == _TASK))

    def _first_late(self, view: View, within_tasks: bool = True) -> Disorder | None:
        furthest: dict[Graph, tuple[int, Subject]] = {}
        for subject, position in self._placed(view):
            for graph, step in position:
                reached, by = furthest.setdefault(graph, (step, subject))
                if step >= reached:
                    furthest[graph] = step, subject
                elif within_tasks or graph[0] != _TASK:
                    return Disorder(subject, by, graph[0] == _TASK)
        return None

    def _crossed(self, comparison: Comparison) -> Disorder | None:
        """Two effects of one shape that have changed places, whichever way ids are renamed."""
        views = comparison.expected, comparison.actual
        counts = [Counter(each.shape for each in view.arrivals) for view in views]
        usual, own = (
            {
                x: at
                for x, at in reversed(list(self._placed(view)))
                if counts[0][x.shape] == counts[1][x.shape]
            }
            for view in views
        )
        pairs = [x for x in comparison.pairs if x.expected in usual and x.actual in own]
        moved = [x.subject for x in pairs if x.expected and usual[x.expected] != own[x.subject]]
        if comparison.unequal or not moved:
            return None
        facts = _placed_facts(views[0], usual), _placed_facts(views[1], own)
        found = match(*facts)
        if len(found.pairs) == len(facts[0]) or found.gave_up:
            return None
        in_order = list(filter(set(moved).__contains__, views[1].effects))
        return Disorder(in_order[-1], in_order[0], may_be_chance=True)


def _placed_facts(view: View, positions: dict[Subject, Position]) -> list[Fact]:
    return [
        Fact(f"{positions.get(subject)} {fact.shape}", fact.ids)
        for subject in view.subjects
        for fact in view.facts(subject)
    ]


def _positions(baseline: View) -> dict[Occurrence, tuple[Position, str | None]]:
    """In their order, each with its task unless a parallel one makes the same effect."""
    of_task = _of_tasks(baseline.history.last.tasks)
    tasks: defaultdict[str, list[str]] = defaultdict(list)
    # What a system does outside its tasks may be the work of any number of jobs.
    unordered = OUTSIDE if baseline.history.last.processes else None
    keys, turns = [], Counter[Subject]()
    for subject in baseline.arrivals:
        attempt = subject.attempts[turns[subject]]
        turns[subject] += 1
        if not attempt.is_final_content:
            keys.append((subject.shape, len(tasks[subject.shape])))
            tasks[subject.shape].append(attempt.task)
    placed: dict[Occurrence, tuple[Position, str | None]] = {}
    for shape, names in tasks.items():
        at = [of_task.get(name, ()) for name in names]
        if all(x == y or _precedes(x, y) for x, y in itertools.pairwise(at)):
            has_one_maker = len(set(zip(names, at, strict=True))) == len(set(at))
            has_one_maker &= unordered not in names
            placed |= {
                (shape, n): (at[n], x if has_one_maker else None) for n, x in enumerate(names)
            }
        elif all(x == at[0] or _precedes(at[0], x) for x in at):
            placed[shape, 0] = at[0], None
    return {key: placed.get(key, ((), None)) for key in keys}


def _stretches(
    baselines: Sequence[dict[Occurrence, tuple[Position, str | None]]],
) -> Iterator[tuple[str, list[set[Occurrence]]]]:
    """Each task's effects, cut wherever all baselines had made the same ones."""
    runs: defaultdict[str, list[list[Occurrence]]] = defaultdict(lambda: [[] for _ in baselines])
    for number, baseline in enumerate(baselines):
        for key, (_, task) in baseline.items():
            if task and all(each.get(key, ((), None))[1] == task for each in baselines):
                runs[task][number].append(key)
    for task, orders in runs.items():
        stretches: list[set[Occurrence]] = [set()]
        made = 0
        for keys in zip(*orders, strict=True):
            stretches[-1].update(keys)
            if (made := made + 1) == len(stretches[-1]):
                stretches.append(set())
                made = 0
        yield task, stretches


def _of_tasks(tasks: Sequence[TaskRun]) -> dict[str, Position]:
    """The probe numbers graphs as they start, and parallel subgraphs start in any order.

    Each process has numbers of its own, and no job keeps an order with another.
    """
    graphs: dict[tuple[str, str | None, int], Graph] = {}
    for task in sorted(tasks, key=lambda x: ([step for _, step in x.position], x.name)):
        for depth, (number, _) in enumerate(task.position):
            graphs.setdefault((task.process, task.job, number), (depth, task.name))
    return {
        x.name: tuple((graphs[x.process, x.job, number], step) for number, step in x.position)
        for x in tasks
    }


def _precedes(first: Position, second: Position) -> bool:
    for (graph, step), (other_graph, other_step) in zip(first, second, strict=False):
        if (graph, step) != (other_graph, other_step):
            return graph == other_graph and step < other_step
    return False
