"""Drafts a scenario for a project, and mends it until a dry run gets through."""

import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from drillkit.common.errors import MissingImage, SetupError
from drillkit.common.wording import last_lines, listing
from drillkit.judge.baseline import health
from drillkit.judge.doubts import NO_POINT
from drillkit.onboarding import servers, variables
from drillkit.onboarding.code import Candidate, Code
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import dry_run, project_of
from drillkit.onboarding.effects import declare_effects
from drillkit.onboarding.obstacles import Obstacles
from drillkit.records.history import History
from drillkit.records.verdicts import Doubt
from drillkit.scenario.templates import escape

MOST_DRY_RUNS = 15
_PYTHONS = (".venv/bin/python", "venv/bin/python")


class Start(NamedTuple):
    text: str
    doubts: list[Doubt]
    """What still keeps the scenario from working."""


def first_scenario(
    folder: Path,
    graph: str | None,
    command: Sequence[str],
    runtime: str,
    say: Callable[[str], None],
) -> Start:
    code, draft = Code(folder), Draft(folder.name or "pipeline")
    draft.heading.append("Drill with: drillkit run scenario.yaml")
    if command:
        chosen = Candidate("command", shlex.join(command))
    else:
        chosen = Candidate("graph", graph) if graph else _choose(code, draft, say)
    _declare_target(draft, chosen, folder)
    variables.declare_known(draft, folder, code)
    try:
        doubts = _Mender(draft, code, folder, runtime, say).mend(chosen)
    except MissingImage as error:
        doubts = [Doubt(code="missing-image", message=f"{error}. Or name another under `image:`.")]
    for doubt in doubts:
        draft.heading.append(f"To do: {doubt.message}\n{doubt.detail}")
    return Start(draft.text(), doubts)


def _choose(code: Code, draft: Draft, say: Callable[[str], None]) -> Candidate:
    if not (candidates := code.candidates()):
        raise SetupError(
            "found no langgraph.json, graph, FastAPI application or script that runs a graph here. "
            "Name one: drillkit init --graph FILE.py:NAME, or drillkit init -- COMMAND"
        )
    chosen, *others = candidates
    say(f"Found the {chosen.kind} {chosen.name}.")
    if others:
        also = f"Also here: {listing([f'the {x.kind} {x.name}' for x in others], 6)}."
        say(f"{also} To take another, use --graph NAME or -- COMMAND.")
    return chosen


def _declare_target(draft: Draft, chosen: Candidate, folder: Path) -> None:
    if chosen.kind == "graph":
        why = (
            "drillkit supplies the checkpointer, the Store and the resume. If production sets a "
            "durability mode, add it: `durability: sync`."
        )
        draft.set("target", "graph", to=chosen.name, why=why)
    else:
        command = {
            "script": shlex.join(["python", chosen.name]),
            "server": shlex.join(["python", "-m", "uvicorn", chosen.name, "--port", "8000"]),
        }.get(chosen.kind, chosen.name)
        why = "Started again after each kill. If a resume needs other arguments, add `resume:`."
        draft.set("target", "command", to=escape(command), why=why)
    if python := next((name for name in _PYTHONS if (folder / name).exists()), None):
        draft.set("target", "python", to=python)
    if chosen.kind == "server":
        servers.ask_for_description(draft)


class _Mender:
    def __init__(
        self, draft: Draft, code: Code, folder: Path, runtime: str, say: Callable[[str], None]
    ) -> None:
        self._draft, self._folder, self._runtime, self._say = draft, folder, runtime, say
        self._obstacles = Obstacles(draft, code)
        self._runs = 0

    def mend(self, chosen: Candidate) -> list[Doubt]:
        if chosen.kind in ("graph", "server"):
            history = self._run_until_through(DRILLKIT_DESCRIBE="1")
            description = history.last.result
            if history.last.has_failed or not isinstance(description, dict):
                return self._doubts(history)
            if chosen.kind == "graph":
                self._obstacles.start_input(description)
            else:
                servers.declare_requests(self._draft, description)
        history = self._run_until_through()
        doubts = self._doubts(history)
        declare_effects(self._draft, history, is_whole=not doubts)
        if not (doubts or history.last.points):
            return [NO_POINT]
        return doubts

    def _run_until_through(self, **env: str) -> History:
        while True:
            self._runs += 1
            project = project_of(self._draft, self._folder)
            history, runtime = dry_run(project, self._runtime, env)
            changes = self._obstacles.clear(history.last) if self._runs < MOST_DRY_RUNS else []
            ending = "it failed" if history.last.has_failed else "it loads" if env else "it works"
            self._say(f"Dry run {self._runs}, sealed ({runtime}): {listing(changes) or ending}.")
            if not changes:
                return history

    def _doubts(self, history: History) -> list[Doubt]:
        scenario = project_of(self._draft, self._folder).scenario
        module = re.search(r"No module named '?([\w.]+)", last_lines(history.last.stderr, 2))
        if module and history.last.has_failed:
            raise SetupError(
                f"the target's Python has no module {module[1]}. Install the project's "
                "dependencies, in .venv or in the environment that is active, and try again."
            )
        failure = health.baseline_failure(history, scenario)
        return [*filter(None, [failure]), *health.life_doubts(history, scenario)]
