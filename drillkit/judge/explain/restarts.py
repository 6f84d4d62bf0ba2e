"""Tells a run that began again from one that resumed, whether or not that did damage."""

from collections.abc import Sequence

from drillkit.judge.explain.causes import Cause
from drillkit.judge.explain.diagnosis import (
    node_runs,
    reports_checkpoints,
    restart_cause,
    returned_nodes,
    well_finished,
)
from drillkit.records.history import History, Life, TaskRun
from drillkit.records.points import Point, PointKind, node_of


def why_restarted(trial: History, baseline: History) -> Cause | None:
    """None also where a life began again with no finished work to keep."""
    if trial.trial.overlaps or trial.was_restarted:
        return None
    cause = (
        restart_cause(trial, baseline) if reports_checkpoints(baseline.last) else Cause.RAN_AGAIN
    )
    if not cause and _gave_a_stored_thread_more_inputs(trial, baseline):
        cause = Cause.INPUT_AGAIN
    if not cause:
        return None
    can_store = cause not in (Cause.RAN_AGAIN, Cause.NO_CHECKPOINTER)
    kept = [x for life in trial.lives[:-1] for x in (_stored if can_store else _finished)(life)]
    last, usual = node_runs(trial.last), node_runs(baseline.last)
    # By counts, since a resume that rightly skips rounds of a loop names the rest anew.
    done = returned_nodes(kept)
    ran_again = (done + returned_nodes(last) - returned_nodes(usual)) & done
    # On top of its state, a graph may take its input twice and yet need no more steps.
    took_again = _inputs_behind([*kept, *last], trial) > _inputs_behind(usual, baseline)
    return cause if ran_again or took_again else None


def _gave_a_stored_thread_more_inputs(trial: History, baseline: History) -> bool:
    """Also after it had first resumed that thread."""
    stored = {thread for life in trial.lives[:-1] for thread in life.checkpointed}
    inputs, usual = (
        sum(run.new_input for life in each.lives for run in life.runs) for each in (trial, baseline)
    )
    return inputs > usual and any(run.new_input and run.thread in stored for run in trial.last.runs)


def _stored(life: Life) -> list[TaskRun]:
    """By their own writes, or as part of a later checkpoint."""
    points = map(Point.parse, life.points)
    saved = {point.task for point in points if point.kind is PointKind.SAVED}
    until = dict(sorted(task.position[-1] for task in life.tasks if task.name in saved))
    return [
        task
        for task in node_runs(life)
        if task.ending == "returned"
        and (task.stored or any(x in until and step <= until[x] for x, step in task.position))
    ]


def _finished(life: Life) -> list[TaskRun]:
    """All but the step that was struck, unless the target knowingly runs ahead of its saves."""
    if any(task.ahead_of_saves for task in life.tasks):
        return _stored(life)
    # A program that stores its steps by itself does so after the run that had them.
    stores = not reports_checkpoints(life)
    ends = (PointKind.EXIT,) if stores else (PointKind.FINISHED, PointKind.EXIT)
    is_over = any(Point.parse(name).kind in ends for name in life.points[-1:])
    tasks = life.tasks if is_over else well_finished(life)
    return [x for x in tasks if x.ending == "returned" and node_of(x.name) != "__start__"]


def _inputs_behind(work: Sequence[TaskRun], history: History) -> int:
    """How many of the inputs that root graphs took led to some of this work."""
    wanted, count = set(work), 0
    for life in history.lives:
        fresh = set()
        for task in life.tasks:
            graph = task.position[0][0]
            if node_of(task.name) == "__start__" and len(task.position) == 1:
                fresh.add(graph)
            elif graph in fresh and task in wanted:
                fresh.remove(graph)
                count += 1
    return count
