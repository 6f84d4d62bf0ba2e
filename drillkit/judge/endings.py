"""The damage of a last life that did not end well."""

import re

from drillkit.judge import diagnosis
from drillkit.judge.causes import Cause
from drillkit.judge.judgement import Damage
from drillkit.records.history import Ending, History
from drillkit.records.results import Kind
from drillkit.records.wording import last_lines, status


def bad_ending(history: History, restart: Cause | None) -> Damage | None:
    """`restart` is why the run began again, if it did."""
    if history.last.ending is Ending.TIMED_OUT:
        return _hang(history)
    return _crash(history, restart) if history.last.exit_status != 0 else None


def _hang(history: History) -> Damage:
    life = history.last
    node = diagnosis.innermost(task for task in life.tasks if task.ended is None)
    what = f"{_who(history)} was still running after {life.seconds:.0f} s"
    what += f", in {node}." if node else "."
    return Damage(Kind.RESUME_HUNG, Cause.STUCK, node, "", what)


def _crash(history: History, restart: Cause | None) -> Damage:
    life = history.last
    node = diagnosis.innermost(task for task in life.tasks if task.ending == "raised")
    errors = re.findall(r"^((?:\w+\.)*[A-Z]\w*)(: .*|)$", life.stderr, re.MULTILINE)
    error, detail = errors[-1] if errors else ("", last_lines(life.stderr, 1))
    cause = restart or Cause.ERROR
    if refusal := diagnosis.provider_refusal(len(history.lives) - 1, history):
        cause, detail = restart or Cause.PROVIDER_REFUSED, f": {refusal.problem}"
    elif conflict := diagnosis.key_conflict(history):
        lost_work = diagnosis.lost_earlier_work(conflict.life - 1, history)
        cause = restart or (Cause.UNSAVED_WORK if lost_work else Cause.KEY_CONFLICT)
    elif error.endswith("EmptyInputError"):
        had_stored = any(each.checkpointed for each in history.lives)
        cause = Cause.STORE_LOST if had_stored else Cause.EMPTY_THREAD
    what = f"{_who(history)} {status(life.exit_status)}" + (f" in {node}" if node else "")
    what += f": {(error + detail)[:200]}" if error or detail else "."
    return Damage(Kind.RESUME_CRASHED, cause, node, error, what)


def _who(history: History) -> str:
    return "The resume" if history.kills_landed else "The swapped run"
