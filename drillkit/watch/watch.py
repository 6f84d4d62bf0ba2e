"""One watch, from top to bottom."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from drillkit.choices import RunChoices, options_from
from drillkit.common.errors import SetupError, as_setup_errors
from drillkit.drill.drill import run_drill
from drillkit.options import Options
from drillkit.records.events import Listener
from drillkit.records.results import Results
from drillkit.scenario.load import load_project
from drillkit.scenario.reading import files_read
from drillkit.scenario.schema import Project
from drillkit.store.folder import ResultFolder
from drillkit.watch import own_modules
from drillkit.watch.venue import WarmVenue
from drillkit.watch.warm_pool import Unfit
from drillkit.watch.watcher import Watcher


class Watch:
    """Its drills share one seed, since a parent has its hash seed for life, and one folder."""

    def __init__(
        self,
        scenario: Path | Project,
        choices: Mapping[str, object],
        watcher: Watcher,
        venue: WarmVenue,
        forget_own_modules: Callable[[], None],
        lock: Callable[[Path], object],
    ) -> None:
        self._forget_own_modules, self._lock = forget_own_modules, lock
        self._scenario, self._choices = scenario, choices
        self._watcher, self._venue = watcher, venue
        self._options: Options | None = None

    @as_setup_errors()
    def drill(self, report: Callable[[Path, Results], object], progress: Listener) -> Results:
        """Raises `Outdated` if a file is saved meanwhile."""
        if self._options:  # Its verdict must not stay there if the scenario is now broken.
            ResultFolder(self._options.out).forget_earlier_drill()
        self._forget_own_modules()
        scenario = self._scenario
        project = load_project(scenario) if isinstance(scenario, Path) else scenario
        if not (options := self._options):
            options = options_from(self._choices, RunChoices, project.scenario.name)
            self._lock(options.out)
            options = self._options = dataclasses.replace(options, history=None)
        self._watcher.follow(project, options.out)
        while True:
            try:
                results = run_drill(
                    project, options, progress, lambda x: report(options.out, x), self._venue
                )
            except Unfit as reason:
                self._venue.wait_for(functools.partial(self._venue.give_up_the_pool, reason))
            else:
                break
        if results.trials:
            failed = (x.kills[0] for x in results.trials if x.kills and x.verdict == "fail")
            self._options = dataclasses.replace(options, failed_before=tuple(failed))
        return results

    def wait_for_a_change(self) -> None:
        self._venue.wait_for(self._watcher.change)

    def take_the_changes(self) -> list[str]:
        """Their names, once the saving has stopped."""
        return self._venue.wait_for(self._watcher.settle)


@contextlib.contextmanager
def watching(
    scenario: Path | Project, choices: Mapping[str, object], tell_why_afresh: Callable[[str], None]
) -> Iterator[Watch]:
    if not isinstance(scenario, Path):
        folder = scenario.folder
    elif scenario.exists():
        folder = (scenario if scenario.is_dir() else scenario.parent).resolve()
    else:
        raise SetupError(f"there is no {scenario} to watch")
    if isinstance(out := choices.get("out"), Path) and out.resolve() == folder:
        raise SetupError("--out cannot be the folder that is watched; give one below or beside it")
    with (
        contextlib.ExitStack() as locks,
        ThreadPoolExecutor(1) as thread,
        own_modules.forgetting_them() as forget,
    ):
        # Also between drills, or the next change would replace what another drill has stored.
        lock = functools.cache(lambda out: locks.enter_context(ResultFolder(out).locked()))
        if out:
            lock(out)
        watcher = Watcher(folder, thread)
        with (
            files_read.told_to(watcher.follow_files),
            contextlib.closing(WarmVenue(watcher, tell_why_afresh)) as venue,
        ):
            yield Watch(scenario, choices, watcher, venue, forget, lock)
