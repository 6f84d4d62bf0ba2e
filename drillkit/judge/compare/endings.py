"""The damage of a last life that did not end well."""

import re

from drillkit.common.wording import last_lines, shortened
from drillkit.judge.explain import diagnosis
from drillkit.judge.explain.causes import Cause
from drillkit.judge.judgement import Damage
from drillkit.records.history import Ending, History, Life
from drillkit.records.points import PointKind
from drillkit.records.results import Kind

# A server's log has lines such as `INFO: …`.
_ERROR = re.compile(r"^((?:\w+\.)*[A-Z]\w*[a-z]\w*)(: .*|)$", re.MULTILINE)


def bad_ending(history: History, restart: Cause | None) -> Damage | None:
    """`restart` is why the run began again, if it did."""
    life, setback = history.last, diagnosis.setback_of(history)
    if life.failure and setback and setback is not Cause.STARTED_AGAIN and not life.excess:
        kind = Kind.RESUME_HUNG if setback is Cause.NONDETERMINISTIC else Kind.RESUME_CRASHED
        return Damage(kind, setback, None, "", f"{_who(history, life)} {life.failure}.")
    if hung := next((life for life in history.lives if life.ending is Ending.TIMED_OUT), None):
        return _hang(history, hung)
    return _crash(history, restart) if history.last.has_failed else None


def failed_checks(history: History) -> list[Damage]:
    return [
        Damage(Kind.CHECK_FAILED, Cause.OWN_CHECK, None, x.name, f"{x.name} failed: {x.message}")
        for x in history.failed_checks
    ]


def _hang(history: History, life: Life) -> Damage:
    if life.excess:  # The node in which a loop is stopped is a matter of chance.
        what = f"{_who(history, life)} {life.excess}, and was stopped."
        return Damage(Kind.RESUME_HUNG, Cause.RUNAWAY, None, "", what)
    node = diagnosis.innermost(task for task in life.tasks if task.ended is None)
    what = f"{_who(history, life)} was still running after {life.seconds:.0f} s"
    what += f", in {node}" * bool(node) + f": {life.failure}" * bool(life.failure) + "."
    return Damage(
        Kind.RESUME_HUNG, Cause.JOB_LOST if _dropped_its_job(life) else Cause.STUCK, node, "", what
    )


def _crash(history: History, restart: Cause | None) -> Damage:
    life = history.last
    node = diagnosis.innermost(task for task in life.tasks if task.ending == "raised")
    errors = _ERROR.findall(life.stderr)
    error, detail = (
        errors[-1] if errors else ("", "" if life.failure else last_lines(life.stderr, 1))
    )
    cause = restart or Cause.ERROR
    if refusal := diagnosis.provider_refusal(len(history.lives) - 1, history):
        cause, detail = restart or Cause.PROVIDER_REFUSED, f": {refusal.problem}"
    elif conflict := diagnosis.key_conflict(history):
        lost_work = diagnosis.lost_earlier_work(conflict.life - 1, history)
        cause = restart or (Cause.UNSAVED_WORK if lost_work else Cause.KEY_CONFLICT)
    elif any(each.kind is PointKind.EMPTIED for each in history.trial.points):
        cause = restart or Cause.FILE_EMPTIED
    elif _dropped_its_job(life) and life.exit_status == 0:
        cause = Cause.JOB_LOST
    elif error.endswith("EmptyInputError"):
        cause = Cause.STORE_LOST if _left_a_checkpoint(history) else Cause.EMPTY_THREAD
    elif not (error or detail or life.failure or life.runs) and _left_a_graph_half_run(history):
        cause = Cause.STOPPED_EARLY  # It only tells by its status that the run is not complete.
    what = f"{_who(history, life)} {life.exit}" + (f" in {node}" if node else "")
    said = (error + detail).removeprefix(": ")
    what += f": {shortened(said, 200)}" if said else "."
    return Damage(Kind.RESUME_CRASHED, cause, node, error, what)


def _left_a_checkpoint(history: History) -> bool:
    return any(each.checkpointed for each in history.lives)


def _left_a_graph_half_run(history: History) -> bool:
    return diagnosis.reports_checkpoints(history.lives[0]) and _left_a_checkpoint(history)


def _dropped_its_job(server: Life) -> bool:
    return (
        bool(server.failure)
        and not (server.runs or server.states)
        and not _ERROR.search(server.stderr)
    )


def _who(history: History, life: Life) -> str:
    if life.lived_on:
        return "The run"
    return "The resume" if history.kills_landed else "The swapped run"
