"""Boundaries, and the kills inside a swap."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from drillkit.records.history import History, TaskRun
from drillkit.records.points import Point, PointKind, in_first_round, node_of
from drillkit.records.swaps import END

MAX_MIGRATION_KILLS = 100
_UNTIL_STORED = (PointKind.STREAMING, PointKind.APPLIED, PointKind.RETURNED)


@dataclass(frozen=True)
class Step:
    """The tasks that a boundary comes before."""

    tasks: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.tasks[0] if self.tasks else END

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(node_of, self.tasks))))


class Boundaries:
    def __init__(self, baseline: History) -> None:
        tasks = _nodes(baseline.last.tasks)
        positions = {task.name: task.position for task in tasks}
        together: defaultdict[object, list[TaskRun]] = defaultdict(list)
        for task in tasks:
            # A @task runs within its caller's step, but is stored by itself.
            is_call = positions.get(task.name.rpartition("/")[0]) == task.position
            is_a_job = task.is_a_job  # All have one position, since they keep no order.
            together[task.name if is_call or is_a_job else task.position].append(task)
        self.steps: list[Step] = []
        self._by_key: dict[object, Step] = {}
        for group in together.values():
            self.steps.append(step := Step(tuple(sorted(task.name for task in group))))
            for task in group:
                for key in _keys(task):
                    self._by_key.setdefault(key, step)
        self.steps.append(Step(()))
        self._jobs = [task.name for task in tasks if task.is_a_job]

    def resumed_from(self, control: History) -> Step:
        """Where a kill put the run back to. Unsaved work makes that earlier than the kill."""
        tasks = control.lives[1].tasks if control.kills_landed else ()
        first = next(iter(_nodes(tasks)), None)
        if first is None:
            return self.steps[-1]
        # A subgraph that does not begin at its start resumes further in.
        while inner := next((x for x in tasks if x.name.startswith(first.name + "/")), None):
            if node_of(inner.name) == "__start__":
                break
            first = inner
        if first.is_a_job and (job := self._job_left_first(first, tasks)):
            return Step((job,))
        known = (self._by_key[key] for key in _keys(first) if key in self._by_key)
        struck = in_first_round(control.trial.points[0].task)
        return next(known, self._by_key.get(struck, self.steps[-1]))

    def _job_left_first(self, first: TaskRun, left: Sequence[TaskRun]) -> str | None:
        """A resume numbers jobs anew, so they are counted from the end."""
        name = in_first_round(first.name)
        usual = [each for each in self._jobs if in_first_round(each) == name]
        return next(iter(usual[-sum(in_first_round(x.name) == name for x in left) :]), None)


def _nodes(tasks: Iterable[TaskRun]) -> list[TaskRun]:
    return [task for task in tasks if node_of(task.name) != "__start__"]


def _keys(task: TaskRun) -> tuple[object, ...]:
    """From the most exact. A resume counts rounds and graphs anew, but goes on counting steps."""
    name, steps = in_first_round(task.name), tuple(step for _, step in task.position)
    return (name, steps), (node_of(name), steps), name


def after_first_reply(swapped: History) -> list[Point]:
    """Points of the resume at which the new model's first reply is given but not stored."""
    asker = next((call.task for call in swapped.answers if call.life > 0), None)
    own = (point for point in map(Point.parse, swapped.last.points) if point.task == asker)
    answered = itertools.dropwhile(lambda point: point.kind is not PointKind.ASKED, own)
    points = [point for point in answered if point.kind in _UNTIL_STORED]
    streams = [point for point in points if point.kind is PointKind.STREAMING]
    return [point for point in points if point not in streams[1:]]


def migration_points(swapped: History, control: History) -> list[Point]:
    """Points that a resume passes only on the new side."""
    usual = set(control.last.points)
    points = [Point.parse(name) for name in swapped.last.points if name not in usual]
    if any(point.is_outside for point in points):
        # The last step outside the graph is followed by no point of its own.
        points += [Point.parse(name) for name in swapped.last.points if name == "start:run"]
    return points


def choose_migration_kills(
    pairs: Sequence[tuple[Point, Point]], seed: int
) -> Iterator[tuple[Point, Point]]:
    """A seeded sample that takes every second point once before it takes any twice."""
    draws = random.Random(f"migration {seed}")
    by_second: defaultdict[Point, list[tuple[Point, Point]]] = defaultdict(list)
    in_order = sorted(set(pairs), key=lambda pair: (pair[0].name, pair[1].name))
    for pair in draws.sample(in_order, len(in_order)):
        by_second[pair[1]].append(pair)
    rounds = itertools.zip_longest(*by_second.values())
    return itertools.islice(filter(None, itertools.chain(*rounds)), MAX_MIGRATION_KILLS)
