"""The doubts that belong to a drill as a whole, and their order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from drillkit.common.wording import listing
from drillkit.records.history import Trial
from drillkit.records.results import TrialResult
from drillkit.records.swaps import Rate, boundary_in_words
from drillkit.records.verdicts import Doubt

_STOPPING = (
    *("baseline-failed", "leftover-checkpoint", "store-leaks", "probe-silent"),
    *("check-fails-unkilled", "baselines-differ"),
)
"""Beside one of these, any other doubt of the baselines would have let the drill go on."""

NO_POINT = Doubt(
    code="no-point",
    message="There is no point to kill at: the target ran no step that drillkit can see, and "
    "wrote to no stand-in.",
)


NO_SWAP = Doubt(code="no-swap", message="No swap landed, so the swap was not tested.")


def never_reached(trial: Trial, tries: int) -> Doubt:
    message = f"The target did not come to {trial.title} in {tries} tries, so nothing landed there."
    return Doubt(code="never-reached", message=message)


def fault_untested(fault: str, points: Sequence[object], needed: str = "") -> Doubt:
    why = "it struck in no trial" if points else "the target has no point at which it can strike"
    why += f". It needs {needed}" * bool(needed and not points)
    return Doubt(code="fault-untested", message=f"The scenario asks for {fault}, but {why}.")


def passing_hang(trial: TrialResult) -> Doubt:
    message = (
        f"The run after {trial.title} ran out of time, but finished when it was tried again. "
        "The machine may have been too busy."
    )
    return Doubt(code="hang-not-confirmed", message=message)


def noise_unclear(boundary: str, control: Rate, swap: Rate) -> Doubt:
    message = (
        f"Runs that were swapped {boundary_in_words(boundary)} diverged in {swap}, and runs with "
        f"no swap in {control}. That does not tell the swap from the model's own noise; "
        f"try --repeat {max(10, 3 * swap.runs)}."
    )
    return Doubt(code="noise-unclear", message=message)


def on_paths(by_path: Mapping[str, Sequence[Doubt]]) -> list[Doubt]:
    """A doubt that not every path has says which do."""
    paths: defaultdict[str, dict[str, Doubt]] = defaultdict(dict)
    for name, doubts in by_path.items():
        for doubt in doubts:
            paths[doubt.message][name or "the usual answers"] = doubt

    def placed(message: str, own: dict[str, Doubt]) -> Doubt:
        where = f"[{listing([*own])}] " * (len(own) < len(by_path))
        return next(iter(own.values())).model_copy(update={"message": where + message})

    return [placed(*each) for each in paths.items()]


def distinct(*doubts: Doubt, stopped_by: Sequence[Doubt] = ()) -> tuple[Doubt, ...]:
    """Of those that may have stopped the drill, the one that did comes first."""
    by_message = {doubt.message: doubt for doubt in doubts}
    if not stopped_by:
        return tuple(by_message.values())
    first = min(stopped_by, key=lambda doubt: doubt.code not in _STOPPING)
    by_message.pop(first.message, None)
    return first.model_copy(update={"stopped_the_drill": True}), *by_message.values()
