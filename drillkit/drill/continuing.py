"""Marks a drill or an audit as under way, and lets a later one go on where it has stopped."""

from collections.abc import Iterator
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.common.wording import listing
from drillkit.drill.earlier import CannotContinue
from drillkit.drill.session import Session
from drillkit.drill.so_far import SoFar
from drillkit.options import Options
from drillkit.ownership.names import new_name
from drillkit.records.events import PhaseStarted, RunFinished
from drillkit.records.progress import INTERRUPTED, Progress, Recalled
from drillkit.records.results import Results
from drillkit.records.verdicts import Doubt
from drillkit.scenario.schema import Project
from drillkit.store.folder import RESULTS, ResultFolder
from drillkit.workspace.template import Selection

_WHAT_ELSE = "its scenario, files, libraries or passed variables, or to drillkit"


def unfinished_or_cleared(options: Options, is_an_audit: bool = False) -> Progress | None:
    """What is to be continued. If there is nothing, the folder is cleared for a new start."""
    folder = ResultFolder(options.out)
    if not (progress := _unfinished(folder, is_an_audit) if options.continues else None):
        folder.forget_earlier_drill()
    elif progress.seed != options.seed:
        raise CannotContinue(folder, f"it has the seed {progress.seed}")
    return progress


def _unfinished(folder: ResultFolder, is_an_audit: bool) -> Progress | None:
    """None where it was stopped before it had begun."""
    progress = folder.load_progress()
    if folder.load_gate_progress():
        raise SetupError(f"what is unfinished in {folder.path} is for `drillkit gate` to continue")
    if progress and progress.is_an_audit != is_an_audit:
        command = "drillkit audit" if progress.is_an_audit else "drillkit run"
        raise SetupError(f"what is unfinished in {folder.path} is for `{command}` to continue")
    if not progress and (ended := folder.load_from(folder.path)):
        doubts = ended.doubts if isinstance(ended, Results) else ()
        if all(doubt.code != INTERRUPTED for doubt in doubts):
            raise CannotContinue(folder, f"it has finished, with the verdict {ended.verdict}")
    return progress


async def begin(
    session: Session,
    unfinished: Progress | None,
    recalled: Recalled | None = None,
    is_an_audit: bool = False,
) -> None:
    folder, runner = session.folder, session.runner
    if unfinished and unfinished.runtime != runner.runtime:
        raise CannotContinue(folder, f"it ran in the {unfinished.runtime} runtime")
    if unfinished and unfinished.fingerprint != runner.fingerprint:
        changed = _changed_since(unfinished, session.project, folder.path)
        what = listing(changed) or _WHAT_ELSE
        raise CannotContinue(folder, f"there have been changes to {what}")
    session.started = unfinished.started if unfinished else session.started
    folder.save_progress(
        Progress(
            owner=new_name(),
            started=session.started,
            seed=session.options.seed,
            runtime=runner.runtime,
            fingerprint=runner.fingerprint,
            merges=session.options.merges,
            is_an_audit=is_an_audit,
            recalled=recalled,
            damaged=unfinished.damaged if unfinished else {},
        )
    )
    if unfinished:
        session.listen(PhaseStarted("Checking the unfinished drill", 1))
        await session.earlier.admit(session.run_unstored)
        session.listen(RunFinished())


def damage_left_out(unfinished: Progress, so_far: SoFar, folder: ResultFolder) -> Iterator[Doubt]:
    """Less time, fewer kills or a luckier run must not turn what had failed into a pass. Only the
    very run that showed the damage can be cleared of it."""
    left = dict(unfinished.damaged)
    for trial in (each.result for each in so_far.judgements):
        if (title := trial.title_and_draw) in left and (
            trial.verdict == "fail"
            or folder.load_history(trial.name).lives[0].started == left[title]
        ):
            del left[title]
    if left:
        yield Doubt(
            code="damage-left-out",
            message="Before this drill was continued, it had seen damage at "
            f"{listing([*left], 3)}, which it has now left out or not seen again. "
            "Drill anew, without --continue.",
        )


def furthest(stopped: Results, folder: ResultFolder) -> Results:
    """An earlier stop of the same drill may have got further than this one."""
    earlier = [folder.load_results()] if (folder.path / RESULTS).exists() else []
    return max([stopped, *earlier], key=lambda results: len(results.trials))


def _changed_since(progress: Progress, project: Project, out: Path) -> list[str]:
    entries = Selection.of(project).bounded_walk([out.resolve()])
    return [
        str(path.relative_to(project.folder))
        for path in entries
        if path.is_file() and path.stat().st_mtime > progress.started.timestamp()
    ]
