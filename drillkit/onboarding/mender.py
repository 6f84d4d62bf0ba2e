"""Runs a draft and mends it, until it gets through on every path."""

from collections.abc import Callable, Iterable
from enum import Enum, auto

from drillkit.common.errors import SetupError
from drillkit.common.wording import listing
from drillkit.judge.doubts import NO_POINT
from drillkit.judge.explain.tools import emptiness_in_words
from drillkit.onboarding import checkpoints, effects, images, scripts, servers, systems, tools
from drillkit.onboarding.draft import Attempt, Draft
from drillkit.onboarding.dry_run import DryRun, Search, dry_run, gist_of, project_of
from drillkit.onboarding.obstacles import Obstacles
from drillkit.onboarding.reading import pace
from drillkit.onboarding.reading.code import Code
from drillkit.onboarding.reading.entry_points import EntryPoint
from drillkit.plan.exploring.features import effects_of
from drillkit.records.verdicts import Doubt
from drillkit.scenario.schema import Project

MOST_DRY_RUNS = 30
_MOST_SWITCHES = 6

_Test = Callable[[DryRun], bool]


class _Purpose(Enum):
    DESCRIBE = auto()
    """The target only tells of its fields or its routes."""
    EXPLORE = auto()
    GET_PAST = auto()
    """Exploring goes on though the first run has failed, since an answer may be to blame."""
    CHECK = auto()
    """One run, with the usual answers."""


class Mender:
    def __init__(
        self, draft: Draft, code: Code, entry: EntryPoint, runtime: str, say: Callable[[str], None]
    ) -> None:
        self._draft, self._code, self._entry = draft, code, entry
        self._runtime, self._say = runtime, say
        self._obstacles = Obstacles(draft, code, entry)
        self._runs, self._purpose = 0, _Purpose.DESCRIBE
        self._switches: list[Attempt] = []
        """Those for checkpoints that are still to be tried."""
        self._errors: set[str] = set()

    def mend(self) -> list[Doubt]:
        """Returns what still keeps the draft from working."""
        draft, obstacles = self._draft, self._obstacles
        images.choose(draft, self._code)
        obstacles.variables.declare_addresses()
        scripts.declare_resume(draft, obstacles.options)
        if failed := self._describe():
            return self._doubts(failed)
        run = self._explore()
        doubts = self._doubts(run)
        if not doubts and (names := effects.undrilled(draft, run)):
            self._say(
                f"Only runs that failed wrote to {listing(names)}, so a drill cannot pass. "
                "Add routes with the replies that the program expects."
            )
        if not doubts and (stranded := effects.drop_unused(draft, run, self._code)):
            self._purpose = _Purpose.CHECK
            self._keep_if(obstacles.variables.without(stranded), lambda new: not new.has_failed)
        effects.declare_effects(draft, run.drilled)
        tools.mark_the_rest(draft, run, self._code)
        obstacles.approvals.add_edits(run)
        self._allow_for_its_pace(run)
        return doubts or ([] if run.first.last.points else [NO_POINT])

    def _describe(self) -> DryRun | None:
        """Returns the run, if it failed."""
        if self._entry.kind not in ("graph", "server") or self._draft.get("target", "server"):
            return None
        run = self._get_through()
        if run.has_failed or not isinstance(description := run.first.last.result, dict):
            return run
        if self._entry.kind == "graph":
            self._obstacles.inputs.start(description)
        else:
            self._obstacles.requests = servers.Requests(self._draft, description, self._entry.port)
            self._obstacles.requests.declare()
        return None

    def _explore(self) -> DryRun:
        draft, variables = self._draft, self._obstacles.variables
        plain_switch = checkpoints.turn_on_plain_switch(draft, variables)
        self._switches = [*checkpoints.switches(draft, variables, self._obstacles.options)]
        self._purpose = _Purpose.EXPLORE
        run = self._get_through()
        if run.has_failed and run.first.answers and draft.get("explore"):
            self._purpose = _Purpose.GET_PAST
            run = self._run_until_clear()
        if run.has_failed or not checkpoints.are_lost(run):
            return run
        variables.take_back(*plain_switch)
        if better := self._first_to_help(self._switches[:_MOST_SWITCHES], checkpoints.are_kept):
            return better
        self._say("It keeps no checkpoint that outlasts a kill, and no switch was found for that.")
        was_cut_short, self._switches = bool(self._switches), []
        return self._run_until_clear() if was_cut_short else run

    def _get_through(self) -> DryRun:
        run = self._run_until_clear()
        while run.has_failed and (
            further := self._first_to_help(self._obstacles.attempts(run), self._further_than(run))
        ):
            run = further
        return run

    def _further_than(self, old: DryRun) -> _Test:
        known = set(self._errors)

        def is_further(new: DryRun) -> bool:
            gained = len(new.first.last.points) - len(old.first.last.points)
            is_another = gist_of(new.error) not in known
            return not new.has_failed or gained > 0 or (gained == 0 and is_another)

        return is_further

    def _first_to_help(self, attempts: Iterable[Attempt], helps: _Test) -> DryRun | None:
        return next(filter(None, (self._keep_if(each, helps) for each in attempts)), None)

    def _keep_if(self, attempt: Attempt, helps: _Test) -> DryRun | None:
        restore, before = self._draft.saved(), self._draft.text()
        attempt.make()
        if self._runs < MOST_DRY_RUNS and self._draft.text() != before:
            try:
                if helps(run := self._run_until_clear(f", {attempt.words}")):
                    return run
            except SetupError as error:  # such as a schema that Postgres refuses
                self._say(f"Dry run {self._runs}, {attempt.words}: {error}")
        restore()
        return None

    def _run_until_clear(self, how: str = "") -> DryRun:
        """Until a run plainly asks for no further change."""
        while True:
            run, changes = self._run()
            self._errors.add(gist_of(run.error))
            paths = f", on {len(run.histories)} paths" if run.histories[1:] else ""
            ending = "; ".join(changes) or self._ending(run)
            self._say(f"Dry run {self._runs}, sealed ({run.runtime}){paths}{how}: {ending}.")
            if not changes:
                return run
            how = ""

    def _run(self) -> tuple[DryRun, list[str]]:
        """The search stops at the first change, since what lies behind an obstacle is unseen."""
        self._runs += 1
        project, changes = self._project(), list[str]()

        def has_seen_enough(run: DryRun) -> bool:
            if self._runs < MOST_DRY_RUNS:
                changes.extend(self._obstacles.clear(run, project.scenario))
            return bool(changes) or not self._is_worth_searching(run)

        explores = self._purpose in (_Purpose.EXPLORE, _Purpose.GET_PAST)
        search = Search(explores, has_seen_enough, self._is_out_of_time)
        return dry_run(project, self._runtime, search), changes

    def _is_out_of_time(self, run: DryRun) -> bool:
        most = None if self._draft.is_typed("explore") else pace.runs_to_explore(run.histories)
        return most is not None and len(run.histories) > most

    def _allow_for_its_pace(self, run: DryRun) -> None:
        if self._draft.get("explore") and self._is_out_of_time(run):
            why = (
                f"A run takes {pace.seconds_of(run.histories):.0f} s, so the search for other "
                "paths is kept short. For the whole search, write `explore: true`."
            )
            self._draft.set("explore", to={"runs": pace.runs_to_explore(run.histories)}, why=why)
        if pace.is_long_to_drill(run.histories):
            self._say("A whole drill will take a while. For a first verdict, add --budget 2m.")

    def _is_worth_searching(self, run: DryRun) -> bool:
        if run.has_failed:
            return self._purpose is _Purpose.GET_PAST
        if self._switches and checkpoints.are_lost(run):
            return False
        # A drill searches to the end. What it then meets, a second `init` will too.
        return self._draft.is_typed("target") or pace.may_reach_more(run.histories)

    def _project(self) -> Project:
        project = project_of(self._draft, self._code.folder)
        if self._purpose is not _Purpose.DESCRIBE:
            return project
        if self._entry.kind == "graph":
            return project.with_target(env=project.scenario.target.env | {"DRILLKIT_DESCRIBE": "1"})
        if self._entry.process is not None:
            return systems.describing(project, self._entry)
        return project.with_target(command=servers.describing_command(self._entry), resume=None)

    def _ending(self, run: DryRun) -> str:
        if run.has_failed:
            return "it failed"
        if self._purpose is _Purpose.DESCRIBE:
            return "it loads"
        flaws = [*filter(None, [tools.failures_in_words(run)])]
        if asked := effects.asked_for_nothing(self._draft, run):
            flaws.append(emptiness_in_words(asked))
        flaws += ["kept no checkpoint"] * checkpoints.are_lost(run)
        flaws += ["started no job"] * self._has_missed_the_job(run)
        return f"it ended, but {'; '.join(flaws)}" if flaws else "it works"

    def _has_missed_the_job(self, run: DryRun) -> bool:
        """Whether the route that was chosen to start it has done nothing."""
        did = (x.last.tasks or x.last.tools or x.calls or effects_of(x) for x in run.histories)
        return bool(self._obstacles.requests) and not any(did)

    def _doubts(self, run: DryRun) -> list[Doubt]:
        if (module := scripts.missing_module(run.error)) and not self._draft.is_typed("target"):
            raise SetupError(
                f"the target's Python has no module {module}. Install the project's "
                "dependencies, in .venv or in the environment that is active, and try again."
            )
        scenario = project_of(self._draft, self._code.folder).scenario
        doubts, target = run.doubts(scenario), scenario.target
        if run.has_failed:
            return doubts
        if target.processes and not (target.client or target.requests or run.first.last.tasks):
            return [*doubts, systems.NO_WORK]
        return [*doubts, *tools.doubts_of(run), *[servers.NO_JOB] * self._has_missed_the_job(run)]
