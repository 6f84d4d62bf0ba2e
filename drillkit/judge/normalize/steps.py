"""Which tasks of a run had others beside them, and which had run before."""

from collections import defaultdict

from drillkit.records.history import History, Life, TaskRun
from drillkit.records.points import in_first_round, node_of


def parallel_steps(life: Life) -> list[list[TaskRun]]:
    """The tasks of each step that has several, none of which holds the others."""
    steps: defaultdict[object, list[TaskRun]] = defaultdict(list)
    for task in life.tasks:
        steps[task.position, task.name.count("/")].append(task)
    return [x for x in steps.values() if len({in_first_round(task.name) for task in x}) > 1]


def redone_tasks(history: History) -> list[TaskRun]:
    """Those of later lives whose node an earlier life had begun, at that step or a later one."""
    furthest: dict[str | None, list[int]] = {}
    redone = []
    for life in history.lives:
        redone += [x for x in life.tasks if steps_of(x) <= furthest.get(node_of(x.name), [])]
        for task in life.tasks:
            node = node_of(task.name)
            furthest[node] = max(furthest.get(node, []), steps_of(task))
    return redone


def steps_of(task: TaskRun) -> list[int]:
    return [step for _, step in task.position]
