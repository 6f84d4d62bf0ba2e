"""Works out why a trial was damaged, from how its lives ran."""

import itertools
from collections import Counter
from collections.abc import Iterable

from drillkit.frameworks import framework_named
from drillkit.judge.explain.causes import Cause
from drillkit.records.attempts import CALL, FILE, GRAPH_STORE, MAIL, ROW, Attempt, Disposition
from drillkit.records.calls import CallEnding, ModelCall
from drillkit.records.history import GraphRun, History, Life, TaskRun
from drillkit.records.points import OUTSIDE, node_of


def reports_checkpoints(life: Life) -> bool:
    return framework_named(life.framework).reports_checkpoints


def setback_of(trial: History) -> Cause | None:
    return Cause(trial.last.setback) if trial.last.setback else None


def restart_cause(trial: History, baseline: History) -> Cause | None:
    """Why the run began again instead of resuming, if it did."""
    if trial.trial.overlaps:
        return None
    if setback_of(trial) is Cause.STARTED_AGAIN:
        return Cause.STARTED_AGAIN
    runs, usual = _runs(trial.lives), _runs(baseline.lives)
    has_saver = any(run.saver for run in runs)
    if has_saver and len({run.thread for run in runs}) > len({run.thread for run in usual}):
        return Cause.NEW_THREAD
    if not reports_checkpoints(baseline.last):
        if _was_told_twice(trial, baseline):
            return Cause.INPUT_AGAIN
        return Cause.RAN_AGAIN if _ran_finished_steps_again(trial, baseline) else None
    if runs and not has_saver:
        return Cause.NO_CHECKPOINTER
    stored: set[str | None] = set()
    for life in trial.lives:
        first_calls = {run.thread: run for run in reversed(life.runs) if run.thread in stored}
        for run in first_calls.values():
            if not run.found_checkpoint:
                return Cause.STORE_LOST
            if run.new_input and run.guard_action != "restart" and _inputs(runs) > _inputs(usual):
                return Cause.INPUT_AGAIN
        stored.update(life.checkpointed)
    return None


def idle_cause(trial: History, baseline: History) -> Cause | None:
    """For a resume that did not take the work up."""
    if reports_checkpoints(baseline.last):
        return None if trial.last.runs else Cause.STOPPED_EARLY
    return Cause.RAN_NOTHING if baseline.last.tasks and not trial.last.tasks else None


def _was_told_twice(trial: History, baseline: History) -> bool:
    """An agent's conversation has one of its user's messages more often than usual."""

    def said(history: History) -> Counter[str]:
        kept = (x.get("messages") for x in history.states.values() if isinstance(x, dict))
        messages = (x for each in kept if isinstance(each, list) for x in each)
        return Counter(str(x) for x in messages if isinstance(x, dict) and x.get("role") == "user")

    has_turns = framework_named(baseline.last.framework).has_turns
    if not has_turns or trial.states.keys() != baseline.states.keys():
        return False
    usual = said(baseline)
    return bool((said(trial) - usual) & usual)


def _ran_finished_steps_again(trial: History, baseline: History) -> bool:
    """The step that a kill strikes must run again. Those before it need not.

    This goes by counts, since a resume that rightly skips rounds of a loop names the rest anew.
    """
    done = returned_nodes(task for life in trial.lives[:-1] for task in well_finished(life))
    surplus = done + returned_nodes(trial.last.tasks) - returned_nodes(baseline.last.tasks)
    return bool(surplus & done)


def well_finished(life: Life) -> list[TaskRun]:
    """The tasks that were stored, or that a later step had followed."""
    furthest = dict(task.position[0] for task in life.tasks)
    together = 2 if framework_named(life.framework).has_turns else 1
    return [
        task
        for task in life.tasks
        for level, step in task.position[:1]
        if task.stored or step // together < furthest[level] // together
    ]


def returned_nodes(tasks: Iterable[TaskRun]) -> Counter[str | None]:
    return Counter(node_of(task.name) for task in tasks if task.ending == "returned")


def repeat_cause(first: Attempt, repeat: Attempt, trial: History, baseline: History) -> Cause:
    """Why an effect that one life had applied was applied again by a later one."""
    if first.method == FILE:
        return Cause.FILE_REWRITTEN
    if first.task == OUTSIDE and (baseline.last.runs or baseline.last.tasks):
        return Cause.OUTSIDE_GRAPH
    if first.key and first.key == repeat.key:
        return Cause.KEY_IGNORED
    if not first.key and _precedes_an_interrupt(first, baseline):
        return Cause.BEFORE_INTERRUPT
    if _went_on_unsaved(first, trial) or (first.key and lost_earlier_work(first.life, trial)):
        return Cause.UNSAVED_WORK
    if first.method in (MAIL, CALL) and not first.key:
        return Cause.MAIL_IN_FLIGHT if first.method == MAIL else Cause.TOOL_IN_FLIGHT
    if not first.key:
        return Cause.NO_KEY
    return Cause.ASKED_AGAIN if _follows_an_answer(repeat, trial) else Cause.KEY_CHANGED


def _follows_an_answer(repeat: Attempt, trial: History) -> bool:
    """In its own task; or for an agent's tool, in the turn that called that."""
    has_turns = framework_named(trial.last.framework).has_turns
    return any(
        call.task == repeat.task or (has_turns and repeat.tool in {x.name for x in call.tool_calls})
        for call in trial.answers
        if call.life == repeat.life and call.at < repeat.at
    )


def rewritten_row(
    row: Attempt, trial: History, baseline: History
) -> tuple[Cause, str | None] | None:
    """The cause and the node, if one committed to this row's table more often than usual."""
    table = "/" + row.path.lstrip("/").rpartition(".")[2].lower()

    def writers(history: History, path: str | None) -> Counter[str | None]:
        commits = (x for x in history.commits if x.service == row.service)
        return Counter(node_of(commit.task) for commit in commits if path in (None, commit.path))

    def surplus(path: str | None) -> Counter[str | None]:
        return writers(trial, path) - writers(baseline, path)

    # A function or a trigger writes to a table that its statement does not name.
    if row.method != ROW or not (again := surplus(table) or surplus(None)):
        return None
    # Every start may seed a table, which is no cause while a node has written twice too.
    struck = {point.node for point in trial.trial.points}
    node = min(again, key=lambda each: (each is None, each not in struck))
    if node is None and trial.lives[0].runs + trial.last.runs:
        return Cause.OUTSIDE_GRAPH, None
    return Cause.STORE_REWRITTEN if row.service == GRAPH_STORE else Cause.ROW_REWRITTEN, node


def rewritten_key(
    key: Attempt, trial: History, baseline: History
) -> tuple[Cause, str | None] | None:
    """The same for a key of Redis, whose name may hold an id and so differ between runs."""

    def writers(history: History) -> Counter[str | None]:
        own = (x for x in history.commits if x.service == key.service and "job" not in x.metadata)
        return Counter(node_of(each.task) for each in own)

    node = node_of(key.task)
    return (Cause.VALUE_REWRITTEN, node) if (writers(trial) - writers(baseline))[node] else None


def blind_read_before(repeat: Attempt, trial: History) -> Attempt | None:
    """A check for this very effect, which a stand-in with no memory answered untruly."""
    collection = repeat.path.rstrip("/") + "/"
    written = f"{repeat.content} {repeat.key}"
    for read in itertools.takewhile(lambda attempt: attempt is not repeat, trial.attempts):
        path = read.path.rstrip("/") + "/"
        if (
            read.disposition is Disposition.BLIND_READ
            and (read.service, read.life) == (repeat.service, repeat.life)
            and path.startswith(collection)
        ):
            # The collection itself, a search in it, or an item that the write names.
            item = path.removeprefix(collection).partition("/")[0]
            if not item or read.content or item in written:
                return read
    return None


def key_conflict(trial: History) -> Attempt | None:
    conflicts = (each for each in trial.attempts if each.disposition is Disposition.KEY_CONFLICT)
    return next((each for each in conflicts if each.life > 0), None)


def provider_refusal(life: int, trial: History) -> ModelCall | None:
    """The last model call of a life, if it was refused."""
    calls = [call for call in trial.calls if call.life == life]
    return calls[-1] if calls and calls[-1].ending is CallEnding.REFUSED else None


def innermost(tasks: Iterable[TaskRun]) -> str | None:
    """The node that is deepest in subgraphs."""
    deepest = min(tasks, key=lambda task: (-task.name.count("/"), task.name), default=None)
    return node_of(deepest.name) if deepest else None


def node_runs(life: Life) -> list[TaskRun]:
    """Taking the input is a task too, but no node of the user's."""
    return [task for task in life.tasks if node_of(task.name) != "__start__"]


def _runs(lives: Iterable[Life]) -> list[GraphRun]:
    return [run for life in lives for run in life.runs]


def _inputs(runs: Iterable[GraphRun]) -> int:
    return sum(run.new_input for run in runs)


def _precedes_an_interrupt(effect: Attempt, baseline: History) -> bool:
    """What a node does after its question, it does only in the round that gets the answer."""
    asking = {task.name for task in baseline.last.tasks if task.ending == "interrupted"}
    kind = effect.service, effect.method, node_of(effect.task)
    alike = [x for x in baseline.effects if (x.service, x.method, node_of(x.task)) == kind]
    same_path = [each for each in alike if each.path == effect.path]
    return any(each.task in asking for each in same_path or alike)


def _went_on_unsaved(effect: Attempt, trial: History) -> bool:
    """The effect's task had returned, and the graph had started more work without storing it."""
    tasks = [each for each in trial.lives[effect.life].tasks if _is_of_langgraph(each)]
    around = (each for each in tasks if f"{effect.task}/".startswith(f"{each.name}/"))
    task = max(around, key=lambda each: len(each.name), default=None)
    if task is None or task.ended is None or task.stored:
        return False
    return any(other.started > task.ended and other.position != task.position for other in tasks)


def _is_of_langgraph(task: TaskRun) -> bool:
    """The probe gives marks and other frameworks negative numbers in a position."""
    return all(graph >= 0 for graph, _ in task.position)


def lost_earlier_work(life: int, trial: History) -> bool:
    """The kill lost the result of a task that came before the one that it struck."""
    if life >= len(trial.trial.kills):
        return False
    point = trial.trial.points[life]
    tasks = node_runs(trial.lives[life])
    struck = next((task for task in tasks if task.name == point.task), None)
    return struck is not None and any(
        task.ending == "returned"
        and not task.stored
        and (task.ended or 0) < struck.started
        and _is_lost(task, struck, point.unsaved, trial)
        for task in tasks
    )


def _is_lost(task: TaskRun, struck: TaskRun, withheld: bool, trial: History) -> bool:
    is_sibling = task.position == struck.position and "/" not in struck.name
    return not is_sibling and (
        withheld or any(x.durability == "exit" for x in trial.lives[0].runs[:1])
    )
