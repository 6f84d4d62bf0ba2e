"""Marks a drill as under way, and lets a later one go on where it has stopped."""

from pathlib import Path

from drillkit.common.wording import listing
from drillkit.drill.earlier import cannot_continue
from drillkit.drill.session import Session
from drillkit.options import Options
from drillkit.ownership.names import new_name
from drillkit.records.events import PhaseStarted, RunFinished
from drillkit.records.progress import INTERRUPTED, Progress
from drillkit.records.results import Results
from drillkit.scenario.schema import Project
from drillkit.store.folder import RESULTS, ResultFolder
from drillkit.workspace.template import Selection


def unfinished_drill(options: Options) -> Progress | None:
    """None where it was stopped before it had begun."""
    folder = ResultFolder(options.out)
    if not (progress := folder.load_progress()):
        results = folder.load_results() if (folder.path / RESULTS).exists() else None
        if results and all(doubt.code != INTERRUPTED for doubt in results.doubts):
            raise cannot_continue(folder, f"it has finished, with the verdict {results.verdict}")
        return None
    folder.require_idle()
    if progress.seed != options.seed:
        raise cannot_continue(folder, f"it has the seed {progress.seed}")
    return progress


async def begin(session: Session, unfinished: Progress | None) -> None:
    folder, runner = session.folder, session.runner
    if unfinished and unfinished.runtime != runner.runtime:
        raise cannot_continue(folder, f"it ran in the {unfinished.runtime} runtime")
    if unfinished and unfinished.fingerprint != runner.fingerprint:
        changed = _changed_since(unfinished, session.project, folder.path)
        what = listing(changed) or "its scenario, files, libraries or passed variables"
        raise cannot_continue(folder, f"there have been changes to {what}")
    session.started = unfinished.started if unfinished else session.started
    folder.save_progress(
        Progress(
            owner=new_name(),
            started=session.started,
            seed=session.options.seed,
            runtime=runner.runtime,
            fingerprint=runner.fingerprint,
            merges=session.options.merges,
        )
    )
    if unfinished:
        session.listen(PhaseStarted("Checking the unfinished drill", 1))
        await session.earlier.admit(session.run_unstored)
        session.listen(RunFinished())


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
