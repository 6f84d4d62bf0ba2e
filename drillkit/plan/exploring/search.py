"""The search for paths. Like a fuzzer, it changes one answer of a run that it knows, and keeps
what reaches something new. The caller makes the runs, a batch at a time."""

import random

from drillkit.plan.exploring.comparisons import Comparisons
from drillkit.plan.exploring.features import Feature
from drillkit.plan.exploring.selection import Found
from drillkit.plan.exploring.tries import Promise, Try, tries_after
from drillkit.records.history import History
from drillkit.records.paths import RunPath

_OPTIONS_IN_A_BATCH = 16
_FAINT_IN_A_BATCH = 6
_SHARE_FOR_THE_FAINT = 0.25


class Search:
    def __init__(self, comparisons: Comparisons, most_runs: int, seed: int) -> None:
        self._comparisons, self._random = comparisons, random.Random(f"paths {seed}")
        self._runs_left, self._faint_left = most_runs, round(most_runs * _SHARE_FOR_THE_FAINT)
        self._waiting: list[Try] = []
        self._known: set[tuple[object, ...]] = set()
        self._running: dict[RunPath, Try] = {}
        self._reached: set[Feature] = set()
        self._plain_tools: set[str] = set()
        self.found: list[Found] = []
        """Every run that came to its end."""

    @property
    def untried(self) -> int:
        """How many promising answers the limit on runs has left out."""
        return sum(x.promise < Promise.FAINT and not self._is_needless(x) for x in self._waiting)

    def next_batch(self, has_missed: bool) -> list[RunPath]:
        """Empty when the search is over. `has_missed` says that something known is unreached."""
        self._waiting = [each for each in self._waiting if not self._is_needless(each)]
        rank = min(map(_rank, self._waiting), default=None)
        batch = [each for each in self._waiting if _rank(each) == rank]
        if batch and batch[0].promise is Promise.FAINT:
            batch.sort(key=lambda each: each.place)
            batch = batch[: min(_FAINT_IN_A_BATCH, self._faint_left)] * has_missed
            self._faint_left -= len(batch)
        if len(batch) > self._runs_left:
            batch = self._random.sample(batch, self._runs_left)
        taken = set(batch)
        self._waiting = [each for each in self._waiting if each not in taken]
        new = {each.path: each for each in batch if each.path not in self._running}
        self._running |= new
        self._runs_left -= len(new)
        return list(new) if new or not batch else self.next_batch(has_missed)

    def take(self, path: RunPath, history: History, has_failed: bool) -> None:
        """In the order of their batch, so that which run was quicker changes nothing."""
        has_a_new_node = False
        if not has_failed:
            self.found.append(found := Found.of(path, history))
            has_a_new_node = any(each.is_a_node for each in found.features - self._reached)
            self._reached |= found.features
            self._plain_tools |= _plain_tools(history)
        tried = self._running.get(path)
        if has_failed and tried and not tried.is_narrow and _was_met_again(tried, history):
            self._add(tried._replace(is_narrow=True))
            return
        known = set(self._known) if has_a_new_node else ()
        for each in tries_after(history, path, self._comparisons):
            is_worth_repeating = each.promise <= Promise.COMPARED and not each.calls
            is_a_repeat = is_worth_repeating and each.identity in known
            self._add(each._replace(promise=Promise.AGAIN) if is_a_repeat else each)

    def _add(self, new: Try) -> None:
        if new.identity not in self._known:
            self._known.add(new.identity)
            self._waiting.append(new)

    def _is_needless(self, each: Try) -> bool:
        """Two calls of a tool may fan out. Of a plain one, any parallel call shows as much."""
        if each.promise is Promise.REPEATED and {x.what for x in each.calls} - self._plain_tools:
            return False
        return bool(each.calls) and each.calls <= self._reached


def _rank(each: Try) -> tuple[int, int]:
    return each.promise, each.place // _OPTIONS_IN_A_BATCH


def _was_met_again(tried: Try, history: History) -> bool:
    """The answer may then have kept a loop from ending."""
    return len({x.narrow_key for x in history.decisions if x.key == tried.decision.key}) > 1


def _plain_tools(history: History) -> set[str]:
    """Those that ran, and ran no graph."""
    holders = {task.name.rpartition("/")[0] for task in history.last.tasks}
    return {call.name for call in history.last.tools if call.task not in holders}
