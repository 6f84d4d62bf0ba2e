"""drillkit from Python. The command line is a thin layer over these functions.

    from drillkit import api

    results = api.run("scenario.yaml", runtime="process", kills=10, out="out")
    assert results.verdict == "pass", results.findings[0].what

Options are those of the command line, with `_` for `-`. Nothing here prints or exits: a verdict is
returned, and what the command line ends with status 2 raises `SetupError`. Each function returns
when its drill is over, also where an event loop is running.
"""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Unpack, cast

from drillkit.choices import (
    AuditChoices,
    GateChoices,
    PathLike,
    ReplayChoices,
    RunChoices,
    options_from,
)
from drillkit.common.errors import SetupError, as_setup_errors
from drillkit.drill.drill import run_drill
from drillkit.drill.steps.audit import run_audit
from drillkit.drill.stopping import AuditInterrupted, Interrupted
from drillkit.gate.gate import GateInterrupted, Terms, run_gate
from drillkit.options import Options
from drillkit.records.audit import Audit
from drillkit.records.events import (
    DrillStarted,
    Event,
    FindingConfirmed,
    FindingWithdrawn,
    LifePrinted,
    LifeStarted,
    Listener,
    PhaseStarted,
    Preparing,
    RunFinished,
)
from drillkit.records.gate import Gate
from drillkit.records.points import Point
from drillkit.records.progress import GateProgress, Progress
from drillkit.records.results import Finding, Results, TrialResult
from drillkit.records.verdicts import Doubt, Verdict
from drillkit.scenario.load import load_project, project_for_mapping
from drillkit.scenario.schema import Project
from drillkit.store.folder import JUNIT, SARIF, SUMMARY, ResultFolder
from drillkit.store.lock import empty_copies
from drillkit.workers.ctrl_c import giving_ctrl_c_back

__all__ = [
    "Audit", "AuditInterrupted", "Doubt", "DrillStarted", "Event", "Finding", "FindingConfirmed",
    "FindingWithdrawn", "Gate", "GateInterrupted", "Interrupted", "LifePrinted", "LifeStarted",
    "PhaseStarted", "Preparing", "Results", "RunFinished", "SetupError", "TrialResult", "Verdict",
    "audit", "gate", "load", "replay", "run",
]  # fmt: skip

Scenario = PathLike | Mapping[str, object] | Project
"""A scenario file, a folder with a scenario.yaml, or the keys of one."""


@as_setup_errors()
@giving_ctrl_c_back()
def run(
    scenario: Scenario,
    *,
    folder: PathLike | None = None,
    progress: Listener | None = None,
    **options: Unpack[RunChoices],
) -> Results:
    """Kill a pipeline at each of its points, resume it, and compare. As `drillkit run`.

    `folder` holds the pipeline of a scenario that is a mapping, and is by default the current one.
    `progress` is called with each `Event`. Ctrl-C clears up, stores what was found so far, and
    raises `Interrupted`, which has it as `results`.
    """
    project = _project(scenario, folder)
    chosen = options_from(options, RunChoices, project.scenario.name)
    if chosen.continues:
        chosen = _as_begun(chosen, options.get("seed"), ResultFolder(chosen.out).load_progress())
    return _drill(project, chosen, progress)


@as_setup_errors()
@giving_ctrl_c_back()
def replay(
    scenario: Scenario,
    *,
    kill: str | Iterable[str] = (),
    folder: PathLike | None = None,
    progress: Listener | None = None,
    **options: Unpack[ReplayChoices],
) -> Results:
    """Run one trial again, as `drillkit replay`. A second point in `kill` kills the resume."""
    try:
        names = kill if isinstance(kill, Iterable) and not isinstance(kill, str) else [kill]
        only = tuple(Point.parse(str(name)) for name in names)
    except ValueError as error:
        raise SetupError(str(error)) from None
    if bool(only) == bool(options.get("swap_at")):
        raise SetupError("give either kill or swap_at")
    project = _project(scenario, folder)
    chosen = options_from(options, ReplayChoices, project.scenario.name)
    return _drill(project, dataclasses.replace(chosen, only=only, cold=True), progress)


@as_setup_errors()
@giving_ctrl_c_back()
def audit(
    scenario: Scenario,
    *,
    folder: PathLike | None = None,
    progress: Listener | None = None,
    **options: Unpack[AuditChoices],
) -> Audit:
    """Find faults in the design of a pipeline's state, with no kill. As `drillkit audit`.

    Ctrl-C clears up and raises `AuditInterrupted`, which has the `folder` to continue it in.
    """
    project = _project(scenario, folder)
    chosen = options_from(options, AuditChoices, project.scenario.name)
    if chosen.continues:
        chosen = _as_begun(chosen, options.get("seed"), ResultFolder(chosen.out).load_progress())
    report = functools.partial(_write_reports, chosen.out)
    with ResultFolder(chosen.out).locked():
        return run_audit(project, chosen, progress or _unheard, report).stored_in(chosen.out)


@as_setup_errors()
@giving_ctrl_c_back()
def gate(
    paths: PathLike | Iterable[PathLike],
    *,
    policy: PathLike | None = None,
    since: PathLike | None = None,
    junit: PathLike | None = None,
    summary: PathLike | None = None,
    sarif: PathLike | None = None,
    progress: Listener | None = None,
    **options: Unpack[GateChoices],
) -> Gate:
    """Drill every scenario under the paths, and give one verdict. As `drillkit gate`.

    A scenario that cannot be drilled raises nothing, and is an entry with the status "error".
    Ctrl-C raises `GateInterrupted`, which has what was found so far as `gate`.
    """
    copies = {x: _path(y) for x, y in ((JUNIT, junit), (SUMMARY, summary), (SARIF, sarif)) if y}
    out = options.get("out")
    empty_copies([*copies.values()], Path(out) if isinstance(out, str | os.PathLike) else None)
    chosen = options_from(options, GateChoices, "gate")
    if chosen.continues:
        unfinished = ResultFolder(chosen.out).load_gate_progress()
        chosen = _as_begun(chosen, options.get("seed"), unfinished)

    def report(concluded: Gate) -> None:
        _write_reports(chosen.out, concluded)
        _copy_reports(chosen.out, copies)

    is_several = isinstance(paths, Iterable) and not isinstance(paths, str | Mapping)
    places = [_path(each) for each in (cast(Iterable[object], paths) if is_several else [paths])]
    terms = Terms(places, _path(policy) if policy else None, _path(since) if since else None)
    return run_gate(terms, chosen, progress or _unheard, report)


@as_setup_errors()
def load(path: PathLike) -> Results | Gate | Audit:
    """What a drill, a gate or an audit stored in a folder, also with an earlier release."""
    place = _path(path)
    if not (concluded := ResultFolder.load_from(place)):
        raise SetupError(f"there are no results in {place}")
    return concluded.stored_in(place.parent if place.is_file() else place)


def _project(scenario: Scenario, folder: PathLike | None) -> Project:
    if isinstance(scenario, Mapping):
        return project_for_mapping(scenario, _path(folder or "."))
    if folder:
        raise SetupError("folder goes with a mapping; a scenario file runs in its own folder")
    return scenario if isinstance(scenario, Project) else load_project(_path(scenario))


def _path(given: object) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise SetupError(f"expected a path, and got a {type(given).__name__}")
    return Path(given)


def _as_begun(
    options: Options, given_seed: int | None, unfinished: Progress | GateProgress | None
) -> Options:
    if not unfinished:
        return options
    seed = unfinished.seed if given_seed is None else given_seed
    return dataclasses.replace(options, seed=seed, merges=options.merges and unfinished.merges)


def _drill(project: Project, options: Options, progress: Listener | None) -> Results:
    report = functools.partial(_write_reports, options.out)
    with ResultFolder(options.out).locked():
        return run_drill(project, options, progress or _unheard, report)


def _write_reports(out: Path, concluded: Results | Gate | Audit) -> None:
    from drillkit.report.files import write_reports  # slow to import, and no run need wait for it

    write_reports(out, concluded)


def _copy_reports(out: Path, copies: Mapping[str, Path]) -> None:
    """One that cannot be written does not hold back the others."""
    failures = []
    for name, file in copies.items():
        try:
            file.write_bytes((out / name).read_bytes())
        except OSError as error:
            failures.append(f"cannot write {file}: {error.strerror}")
    if failures:
        raise SetupError("; ".join(failures))


def _unheard(event: Event) -> None:
    pass
