"""Order counts only between effects of tasks that depend on each other: steps of one graph."""

from collections import defaultdict
from collections.abc import Sequence

from drillkit.judge.normalize.view import Subject, View
from drillkit.records.history import TaskRun

Graph = tuple[int, str]
"""One call of a graph: how deep it is, and the name of its first task."""
Position = tuple[tuple[Graph, int], ...]


def agreed_positions(baselines: Sequence[View]) -> dict[str, Position]:
    """Those that all runs with no kill give, and themselves keep to."""
    first, *others = map(_positions, baselines)
    agreed = {shape: at for shape, at in first.items() if all(x.get(shape) == at for x in others)}
    for baseline in baselines:
        while pair := out_of_order(agreed, baseline):
            for each in pair:
                agreed.pop(each.shape, None)
    return agreed


def _positions(baseline: View) -> dict[str, Position]:
    """For each shape of effect, the step that makes the first of them in every run."""
    of_task = _of_tasks(baseline.history.last.tasks)
    alike: defaultdict[str, list[Position]] = defaultdict(list)
    for subject in baseline.effects:
        if not subject.attempts[0].is_final_content:
            alike[subject.shape].append(of_task.get(subject.attempts[0].task, ()))
    return {
        shape: first
        for shape, (first, *rest) in alike.items()
        if all(other == first or _precedes(first, other) for other in rest)
    }


def _of_tasks(tasks: Sequence[TaskRun]) -> dict[str, Position]:
    """The probe numbers graphs as they start, and parallel subgraphs start in any order."""
    graphs: dict[int, Graph] = {}
    for task in sorted(tasks, key=lambda x: ([step for _, step in x.position], x.name)):
        for depth, (number, _) in enumerate(task.position):
            graphs.setdefault(number, (depth, task.name))
    return {x.name: tuple((graphs[number], step) for number, step in x.position) for x in tasks}


def out_of_order(expected: dict[str, Position], actual: View) -> tuple[Subject, Subject] | None:
    """An effect that came late, and one that came before it but depends on it."""
    furthest: dict[Graph, tuple[int, Subject]] = {}
    seen: set[str] = set()
    for subject in actual.effects:
        shape = subject.shape
        # With a delivery that may be lost, the first to arrive need not be the first sent.
        if shape in seen or actual.rules.may_lose(subject.attempts[0]):
            continue
        seen.add(shape)
        for graph, step in expected.get(shape, ()):
            reached, by = furthest.setdefault(graph, (step, subject))
            if step < reached:
                return subject, by
            furthest[graph] = step, subject
    return None


def _precedes(first: Position, second: Position) -> bool:
    for (graph, step), (other_graph, other_step) in zip(first, second, strict=False):
        if (graph, step) != (other_graph, other_step):
            return graph == other_graph and step < other_step
    return False
