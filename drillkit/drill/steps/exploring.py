"""The search for paths: the runs that it makes, and what it has to say of them."""

import ast
import contextlib
import itertools
import warnings
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence

from drillkit.common.wording import count, listing, shortened
from drillkit.judge.baseline import health
from drillkit.judge.explain.reach import Coverage
from drillkit.plan.exploring import selection
from drillkit.plan.exploring.comparisons import Comparisons
from drillkit.plan.exploring.features import Feature, features_of, in_words
from drillkit.plan.exploring.search import Search
from drillkit.plan.exploring.selection import Found
from drillkit.records.history import History, Trial
from drillkit.records.paths import RunPath
from drillkit.records.verdicts import Doubt
from drillkit.scenario.keys.paths import Explore
from drillkit.scenario.schema import Project
from drillkit.workspace.template import Selection

_LARGEST_SOURCE = 1_000_000
_ANSWERS_OF_A_FIRST_RUN = 1000
_SPARE_ANSWERS = 30
_ROUNDS_OF_JOINING = 3
_MOST_FAILURES_TOLD = 3

RunAll = Callable[[str, Sequence[Trial]], Awaitable[Sequence[History]]]
"""Runs trials under a title, and gives their histories in order. Out of time, it gives fewer."""


class Exploration:
    def __init__(
        self,
        project: Project,
        run_all: RunAll,
        seed: int = 0,
        hash_seed: int = 1,
        is_secret: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self._scenario, self._run_all, self._hash_seed = project.scenario, run_all, hash_seed
        self._limits = project.scenario.explore or Explore()
        comparisons = Comparisons(dict(_modules(project)), is_secret)
        self._search = Search(comparisons, self._limits.runs, seed)
        self._numbers, self._most_answers = itertools.count(1), 0
        self._coverage = Coverage()
        self._failures: list[tuple[RunPath, frozenset[Feature], str]] = []
        self._is_cut_short = False
        self._left_out: list[Found] = []
        self.paths: dict[RunPath, tuple[str, ...]] = {}
        """Those to drill beside the inputs' own, each with what it adds."""
        self.doubts: list[Doubt] = []

    async def explore(self, starts: Sequence[RunPath]) -> None:
        """`starts` are the inputs' own paths."""
        await self._run("Exploring", starts)
        known = {feature for each in self._search.found for feature in each.features}
        while not self._is_cut_short and (
            batch := self._search.next_batch(self._coverage.has_missed)
        ):
            await self._run("Exploring", batch)
        groups = selection.groups_to_join(selection.cover(self._search.found, known))
        for _ in range(_ROUNDS_OF_JOINING):
            await self._run("Joining paths", [selection.joined(each) for each in groups])
            chosen = selection.cover(self._search.found, known)
            groups = selection.halves([x for x in groups if sum(y in chosen for y in x) > 1])
        chosen, self._left_out = chosen[: self._limits.paths], chosen[self._limits.paths :]
        for each in chosen:
            self.paths[each.path] = in_words(each.features - known)
            known |= each.features

    def error_got_past(self, start: RunPath, drilled: Collection[RunPath]) -> str | None:
        """The error of an input's usual answers, if others got through each node that those ran.

        None too where the usual answers passed here, and so fail only now and then.
        """
        own = (x for x in self._search.found if x.path in drilled and x.path.input == start.input)
        passed = {feature for each in own for feature in each.features}
        for path, features, error in self._failures:
            if path == start and passed and all(x in passed for x in features if x.is_a_node):
                return error
        return None

    @property
    def notes(self) -> Iterator[str]:
        reached = {feature for each in self._search.found for feature in each.features}
        lost: dict[str, str] = {}
        for path, features, error in self._failures:
            if new := in_words(features - reached):
                lost.setdefault(error, f"{listing(new)} ({' '.join(path.steering) or 'unsteered'})")
                reached |= features
        for error, what in itertools.islice(lost.items(), _MOST_FAILURES_TOLD):
            yield f"Out of reach, since the run fails with no kill: {what}. It ended with: {error}"
        if more := list(lost.values())[_MOST_FAILURES_TOLD:]:
            yield f"Out of reach, for other errors: {listing(more)}."
        if self._is_cut_short:
            yield "The budget ran out while paths were explored."
        elif untried := self._search.untried:
            yield f"Exploring left {count(untried, 'answer')} untried; raise explore.runs."
        if self._left_out:
            paths = count(len(self._left_out), "more path")
            yield f"Exploring found {paths} than explore.paths allows, and left them undrilled."

    async def _run(self, title: str, paths: Sequence[RunPath]) -> None:
        trials = [
            Trial(
                name=f"explore-{next(self._numbers)}",
                hash_seeds=(self._hash_seed,),
                path=path,
                explores=self._most_answers + _SPARE_ANSWERS
                if path.steering
                else _ANSWERS_OF_A_FIRST_RUN,
            )
            for path in paths
        ]
        histories = await self._run_all(title, trials) if trials else []
        self._is_cut_short |= len(histories) < len(trials)
        for path, history in zip(paths, histories, strict=False):
            self._take(path, history)

    def _take(self, path: RunPath, history: History) -> None:
        doubts = list(health.life_doubts(history, self._scenario))
        # What it would have done there is unseen, and may be just what a kill damages.
        self.doubts += [each for each in doubts if each.code == "refused"]
        unanswered = (each.problem for each in history.calls if health.is_unanswered(history))
        failure = health.baseline_failure(history, self._scenario)
        error = next(filter(None, unanswered), failure and _last_words(failure))
        self._search.take(path, history, has_failed=bool(error))
        if error:
            self._failures.append((path, features_of(history), shortened(error, 200)))
            return
        self._coverage.add(history)
        if not path.steering:
            usual = len(history.answers) + len(history.last.tools_offered)
            self._most_answers = max(self._most_answers, 3 * usual)


def _last_words(failure: Doubt) -> str:
    """LangGraph adds notes below an exception."""
    lines = (x for x in failure.detail.splitlines()[::-1] if not x.startswith("During task with"))
    return next(lines, failure.message)


def _modules(project: Project) -> Iterator[tuple[str, ast.Module]]:
    for file in Selection.of(project).bounded_walk():
        with (
            contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError),
            warnings.catch_warnings(action="ignore"),
        ):
            if file.suffix == ".py" and file.stat().st_size < _LARGEST_SOURCE:
                yield str(file.relative_to(project.folder)), ast.parse(file.read_bytes())
