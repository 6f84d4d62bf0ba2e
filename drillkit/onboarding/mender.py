"""Runs a draft and mends it, until it gets through on every path."""

import re
from collections.abc import Callable, Iterable

from drillkit.common.errors import MissingImage, SetupError
from drillkit.common.wording import last_lines, listing
from drillkit.judge.baseline import health
from drillkit.judge.doubts import NO_POINT, distinct
from drillkit.judge.explain.reach import Coverage
from drillkit.onboarding import checkpoints, effects, images, scripts, servers, tools
from drillkit.onboarding.draft import Attempt, Draft
from drillkit.onboarding.dry_run import DryRun, dry_run, gist_of, project_of
from drillkit.onboarding.obstacles import Obstacles
from drillkit.onboarding.reading.code import Code
from drillkit.onboarding.reading.entry_points import EntryPoint
from drillkit.records.verdicts import Doubt
from drillkit.scenario.schema import Project

MOST_DRY_RUNS = 30
_MOST_SWITCHES = 6
_RUNS_OF_A_FIRST_SEARCH = 16


class Mender:
    def __init__(
        self, draft: Draft, code: Code, entry: EntryPoint, runtime: str, say: Callable[[str], None]
    ) -> None:
        self._draft, self._code, self._entry = draft, code, entry
        self._runtime, self._say = runtime, say
        self._obstacles = Obstacles(draft, code, entry)
        self._runs = 0
        self._is_describing = self._explores = self._may_try_switches = False
        self._searches_past_a_failure = False
        self._errors: set[str] = set()

    def mend(self) -> list[Doubt]:
        """Returns what still keeps the draft from working."""
        draft, obstacles = self._draft, self._obstacles
        images.choose(draft, self._code)
        obstacles.variables.declare_addresses()
        scripts.declare_resume(draft, obstacles.options)
        plain_switch = checkpoints.turn_on_plain_switch(draft, obstacles.variables)
        if failed := self._describe():
            return self._doubts(failed)
        self._explores, self._may_try_switches = True, bool(self._switches())
        run = self._through()
        if run.has_failed and run.first.answers and draft.get("explore"):
            self._searches_past_a_failure = True  # A made-up answer may be to blame.
            run = self._cleared()
        if not run.has_failed and checkpoints.are_lost(run):
            obstacles.variables.take_back(*plain_switch)
            run = self._turn_checkpoints_on(run)
        self._explores = False
        doubts = self._doubts(run)
        if not doubts and (stranded := effects.drop_unused(draft, run)):
            self._keep_if(obstacles.variables.without(stranded), lambda x: not x.has_failed)
        effects.declare_effects(draft, run.drilled)
        tools.mark_the_rest(draft, run)
        obstacles.approvals.add_edits(run)
        return doubts or [NO_POINT] * (not run.first.last.points)

    def _describe(self) -> DryRun | None:
        """Asks a graph for its fields, or a server for its routes. Returns a run that failed."""
        kind, draft = self._entry.kind, self._draft
        if kind == "script" or draft.get("target", "server"):
            return None
        self._is_describing = True
        run = self._through()
        self._is_describing = False
        if run.has_failed or not isinstance(description := run.first.last.result, dict):
            return run
        if kind == "graph":
            self._obstacles.inputs.start(description)
        else:
            port = re.search(r"(?:--port[ =]|:)(\d{2,5})\b", " ".join(self._entry.command))
            requests = servers.Requests(draft, description, int(port[1]) if port else 8000)
            requests.declare()
            self._obstacles.requests = requests
        return None

    def _switches(self) -> list[Attempt]:
        found = checkpoints.switches(
            self._draft, self._obstacles.variables, self._obstacles.options
        )
        return list(found)[:_MOST_SWITCHES]

    def _turn_checkpoints_on(self, run: DryRun) -> DryRun:
        def helps(new: DryRun) -> bool:
            return not (new.has_failed or checkpoints.are_lost(new))

        if better := self._first_to_help(self._switches(), helps):
            return better
        self._say("It keeps no checkpoint that outlasts a kill, and no switch was found for that.")
        was_cut_short, self._may_try_switches = self._may_try_switches, False
        return self._through() if was_cut_short else run

    def _through(self) -> DryRun:
        run = self._cleared()
        while run.has_failed:
            self._errors.add(gist_of(run.error))
            known = set(self._errors)

            def is_further(new: DryRun, old: DryRun = run, known: set[str] = known) -> bool:
                gained = len(new.first.last.points) - len(old.first.last.points)
                is_new = gist_of(new.error) not in known
                return not new.has_failed or gained > 0 or (gained == 0 and is_new)

            if not (further := self._first_to_help(self._obstacles.attempts(run), is_further)):
                break
            run = further
        return run

    def _first_to_help(
        self, attempts: Iterable[Attempt], helps: Callable[[DryRun], bool]
    ) -> DryRun | None:
        return next(filter(None, (self._keep_if(each, helps) for each in attempts)), None)

    def _keep_if(self, attempt: Attempt, helps: Callable[[DryRun], bool]) -> DryRun | None:
        restore, before = self._draft.saved(), self._draft.text()
        attempt.make()
        if self._runs < MOST_DRY_RUNS and self._draft.text() != before:
            try:
                if helps(run := self._cleared(f", {attempt.words}")):
                    return run
            except MissingImage:
                raise
            except SetupError as error:  # such as a schema that Postgres refuses
                self._say(f"Dry run {self._runs}, {attempt.words}: {error}")
        restore()
        return None

    def _cleared(self, how: str = "") -> DryRun:
        """Runs until a run asks for no further change."""
        while True:
            run, changes = self._run_once()
            ending = "; ".join(changes) or self._ending(run)
            paths = f", on {len(run.histories)} paths" * bool(run.histories[1:])
            self._say(f"Dry run {self._runs}, sealed ({run.runtime}){paths}{how}: {ending}.")
            if not changes:
                return run
            self._errors.add(gist_of(run.error))
            how = ""

    def _run_once(self) -> tuple[DryRun, list[str]]:
        """The search stops at the first obstacle, since what lies behind it is still unseen."""
        self._runs += 1
        project, changes = self._project(), list[str]()

        def has_seen_enough(run: DryRun) -> bool:
            if self._runs < MOST_DRY_RUNS:
                changes.extend(self._obstacles.clear(run, project.scenario))
            if run.has_failed:
                return bool(changes) or not self._searches_past_a_failure
            if changes or (self._may_try_switches and checkpoints.are_lost(run)):
                return True
            # A drill searches to the end. What it then meets, a second `init` will too.
            is_long = len(run.histories) >= _RUNS_OF_A_FIRST_SEARCH and not self._draft.is_typed(
                "target"
            )
            return is_long and not Coverage(run.histories).has_missed

        return dry_run(project, self._runtime, self._explores, has_seen_enough), changes

    def _project(self) -> Project:
        project = project_of(self._draft, self._code.folder)
        if not self._is_describing:
            return project
        if self._entry.kind == "graph":
            return project.with_target(env=project.scenario.target.env | {"DRILLKIT_DESCRIBE": "1"})
        command = servers.describing_command(self._entry.name, "--factory" in self._entry.command)
        return project.with_target(command=command, resume=None)

    def _ending(self, run: DryRun) -> str:
        if run.has_failed:
            return "it failed"
        if self._is_describing:
            return "it loads"
        if failed := sorted(
            {x.name for x in run.tools} - {x.name for x in run.tools if not x.error}
        ):
            return f"it ended, but every call of {listing(failed)} failed"
        return "it ended, but kept no checkpoint" if checkpoints.are_lost(run) else "it works"

    def _doubts(self, run: DryRun) -> list[Doubt]:
        scenario = project_of(self._draft, self._code.folder).scenario
        if (module := scripts.missing_module(run.error)) and not self._draft.is_typed("target"):
            raise SetupError(
                f"the target's Python has no module {module}. Install the project's "
                "dependencies, in .venv or in the environment that is active, and try again."
            )
        failure = health.baseline_failure(run.first, scenario)
        if failure and (error := last_lines(run.error)) not in failure.detail:
            failure = failure.model_copy(update={"detail": error})  # as of a server that logs it
        doubts = [*filter(None, [failure]), *health.life_doubts(run.first, scenario)]
        if not failure and run.tools and all(call.error for call in run.tools):
            errors = {call.name: call.error for call in run.tools}
            doubts.append(
                Doubt(
                    code="tools-failed",
                    message="Every call of a tool failed, so a drill would cover only error "
                    "paths. Give them what they need, or stub them under `tools:`.",
                    detail="\n".join(f"{name} {error}" for name, error in errors.items()),
                )
            )
        return list(distinct(*doubts))
