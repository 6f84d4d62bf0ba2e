"""The runs that an unfinished drill has left, for the drill that continues it."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable

from drillkit.common.errors import SetupError
from drillkit.judge.baseline import health
from drillkit.judge.baseline.expectation import Expectation
from drillkit.records.history import History, Trial
from drillkit.redact.marks import ids_in, with_other_ids
from drillkit.redact.walk import each_text
from drillkit.scenario.schema import Scenario
from drillkit.store.folder import ResultFolder

_TRIES = 3  # A run may vary in a way that the stored ones did not.
_PLAIN_RUN = re.compile(r"(baseline|control)-\d+(-new)?(-path-\d+)?")


class CannotContinue(SetupError):
    def __init__(self, folder: ResultFolder, reason: str, what: str = "drill") -> None:
        super().__init__(
            f"the {what} in {folder.path} cannot be continued: {reason}. "
            "Leave out --continue to start anew."
        )
        self.reason = reason


class EarlierRuns:
    def __init__(self, folder: ResultFolder, scenario: Scenario) -> None:
        self._folder, self._scenario = folder, scenario
        self._untaken: set[str] = set()
        self._earlier_digests: dict[str, str] = {}
        self.taken: set[str] = set()

    async def admit(self, run: Callable[[Trial], Awaitable[History]]) -> None:
        """New runs will be judged against stored ones, so first see that they are still alike."""
        sides: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
        for name in self._folder.history_names():
            if each := self._load(name):
                sides[each.trial.path.name, bool(each.trial.swap)].append(name)
        # With no later run on a side, its baselines may be incomplete, and are not worth keeping.
        for _, names in sorted(sides.items(), key=lambda side: side[0][1]):
            if any(name.startswith(("trial-", "study-")) for name in names):
                own = map(self._load, filter(_PLAIN_RUN.fullmatch, names))
                await self._require_alike([each for each in own if each], run)
                self._untaken.update(names)

    def take(self, trial: Trial, cold: bool) -> History | None:
        """Once only: a trial that is asked for again is to be tried again."""
        history = self._load(trial.name) if trial.name in self._untaken else None
        self._untaken.discard(trial.name)
        if not history or not _is_as_asked(history, trial) or (cold and history.warm):
            return None
        self.taken.add(trial.name)
        return history

    def with_earlier_digests(self, history: History) -> History:
        """Secrets are digested under a key that has died with the earlier drill."""
        if not self._earlier_digests:
            return history
        return each_text(history, lambda text: with_other_ids(text, self._earlier_digests))

    async def _require_alike(
        self, stored: list[History], run: Callable[[Trial], Awaitable[History]]
    ) -> None:
        stored = [each for each in stored if not health.baseline_failure(each, self._scenario)]
        if len(stored) < 2:
            raise CannotContinue(self._folder, "its baselines are lost")
        expectation, known = Expectation(stored, self._scenario), self._earlier_digests
        earlier = [x for x in _digests(stored[0]) if x not in known.values()]
        for _ in range(_TRIES):
            fresh = await run(stored[0].trial)
            later = [x for x in _digests(fresh) if x not in known]
            self._earlier_digests = known | dict(zip(later, earlier, strict=False))
            is_healthy = not health.baseline_failure(fresh, self._scenario)
            if is_healthy and not expectation.compare(self.with_earlier_digests(fresh)).unequal:
                return
        raise CannotContinue(self._folder, "a run with no kill no longer ends as it did then")

    def _load(self, name: str) -> History | None:
        with contextlib.suppress(SetupError):  # A power cut leaves the last files empty.
            return self._folder.load_history(name)
        return None


def _is_as_asked(history: History, trial: Trial) -> bool:
    """A real kill also serves a trial that may start from a copy."""
    same = history.trial.model_copy(update={"may_start_from_a_copy": trial.may_start_from_a_copy})
    return same == trial and (trial.may_start_from_a_copy or not history.from_a_copy)


def _digests(history: History) -> list[str]:
    """In an order that does not depend on which branch was quicker."""
    attempts = (*history.attempts, *history.interim, *history.undeclared)
    effects = [
        [x.path, x.content, x.key, x.metadata] for x in sorted(attempts, key=lambda x: x.task)
    ]
    calls = [x.model_dump(mode="json") for x in sorted(history.calls, key=lambda x: x.task)]
    printed = [line.content for line in history.last.printed]
    compared = [effects, history.last.result, history.states, calls, printed]
    return ids_in(json.loads(json.dumps(compared, sort_keys=True)))
