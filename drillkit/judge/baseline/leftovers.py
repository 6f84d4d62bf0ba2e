"""State that reaches a run from outside its trial: from the user's folder, or an earlier trial."""

from collections.abc import Iterator, Sequence

from drillkit.common.wording import brief, listing
from drillkit.records.history import History, Life
from drillkit.records.verdicts import Doubt
from drillkit.scenario.schema import Scenario

_WORKSPACE = "${workspace}/"
_FOUND = "With no kill, the target found a checkpoint that it had not stored"


def leftover_checkpoint(life: Life, scenario: Scenario) -> Doubt | None:
    if not any(run.inherited for run in life.runs):
        return None
    if outside := _outside(life):
        return _leak(f"{_FOUND}.", outside)
    if scenario.target.starts_from_checkpoint:
        return None
    files = [x.removeprefix(_WORKSPACE) for x in life.databases if x.startswith(_WORKSPACE)]
    meant = "If the run is meant to continue that thread, set target.starts_from_checkpoint."
    if not files:
        message = (
            f"{_FOUND}. Either an earlier run left it in the target's folder, or its checkpointer "
            f"keeps it outside the workspace, where it passes from one trial to the next. {meant}"
        )
        return Doubt(code="leftover-checkpoint", message=message)
    return Doubt(
        code="leftover-checkpoint",
        message=f"{_FOUND}: an earlier run left {listing(files)} in its folder. {meant} If not, "
        "remove the file, or leave it out of the copy:",
        detail=f"target:\n  exclude: [{', '.join(brief(f'{x}*') for x in files)}]",
    )


def leaking_store(baselines: Sequence[History]) -> Iterator[Doubt]:
    """For a target that reads its store and then does less, without calling its graph."""
    runs = [each for each in baselines if not each.trial.swap]
    outside = list(dict.fromkeys(file for each in runs for file in _outside(each.last)))
    if outside and len({(len(each.effects), len(each.last.tasks)) for each in runs}) > 1:
        yield _leak("Runs with no kill do not do the same work.", outside)


def _outside(life: Life) -> list[str]:
    """Paths within the trial's folders have been given names that start with `${`."""
    return [file for file in life.databases if not file.startswith("${")]


def _leak(symptom: str, files: list[str]) -> Doubt:
    return Doubt(
        code="store-leaks",
        message=f"{symptom} The target keeps {listing(files)} outside its workspace, so each trial "
        "finds what the one before it left. Point it at a relative path, or one under its home.",
    )
