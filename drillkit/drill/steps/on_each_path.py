"""Takes the paths in turn through the steps that have trials. They share the kills and the time."""

from collections.abc import Iterator, Sequence

from drillkit.drill.judging.swap_comparator import SwapComparator
from drillkit.drill.judging.trials import Trials
from drillkit.drill.paths import DrilledPath
from drillkit.drill.session import Session, part_way_to
from drillkit.drill.so_far import SoFar
from drillkit.drill.steps.baselines import Baselines
from drillkit.drill.steps.faults import FaultTrials
from drillkit.drill.steps.kills import Kills
from drillkit.drill.steps.merging import points_to_kill_at
from drillkit.drill.steps.swaps import Swaps
from drillkit.judge.doubts import NO_SWAP
from drillkit.plan.priorities import Priorities, within_tool_calls
from drillkit.plan.risks import aftermaths
from drillkit.plan.spread import Spread
from drillkit.plan.trials import choose_with_urgency
from drillkit.records.progress import Recalled
from drillkit.records.results import points_shared


async def kill_and_inflict_faults(
    session: Session,
    so_far: SoFar,
    paths: Sequence[DrilledPath],
    deadline: float,
    recalled: Recalled,
) -> None:
    scenario, options = session.project.scenario, session.options
    priorities = Priorities(
        recalled.witnesses,
        {*recalled.failed, *options.failed_before},
        within_tool_calls([run for each in paths for run in each.baselines.histories]),
        {each.name: aftermaths(each.baselines.histories, scenario) for each in paths},
    )
    points = [point for each in paths for point in each.points]
    apart = {*priorities.witnesses, *priorities.failed}
    distinct = await points_to_kill_at(paths, apart, deadline)
    firsts = {each.name: each.baselines.histories[0] for each in paths}
    spread = Spread(firsts, scenario.swap.can_be_hot) if scenario.swap else None
    chosen = choose_with_urgency(
        distinct, options.kills, options.seed, options.last_tried, priorities, spread
    )
    kills, trials, struck = Kills(chosen, options.kills), None, []
    for path, until in _in_turn(paths, deadline):
        assert path.comparator
        path.kills = trials = Trials(path.session, path.comparator, until, before=trials)
        path.chosen = [point for point in chosen if point.path == path.name]
        struck.append(faults := FaultTrials(path.session, trials, path.baselines.histories))
        if options.only and options.only[0].fault:
            await faults.replay(options.only[0])
        elif options.is_replay or not scenario.faults:
            await kills.run(path, trials)
        else:
            trials.deadline = part_way_to(until, 0.5)
            await kills.run(path, trials)
            trials.deadline = until
            share = len(path.points) / len(points)
            await faults.run(path.points, priorities, share, points_shared(path.results))
        so_far.notes += faults.notes
    so_far.doubts += FaultTrials.doubts(struck)


async def swap(session: Session, so_far: SoFar, paths: Sequence[DrilledPath]) -> None:
    """The plain kills are the swaps' controls."""
    trials = None
    for path, until in _in_turn(paths, session.deadline):
        if so_far.fails_fast:
            break
        new = Baselines(path.session, "Baselines on the new side", "-new", swap="alone")
        path.new_side = new
        if not await new.take():
            # Made-up answers need not suit the new side.
            if path.is_explored and path is not paths[0] and new.has_crashed:
                path.new_side = None
                so_far.doubts += new.refusals
                so_far.notes.append(f"{path.name} fails on the new side alone, and had no swap.")
            else:
                path.stopped_by = new.doubts
            continue
        comparator = SwapComparator(path.session, path.baselines, new)
        trials = Trials(path.session, comparator, until, before=trials)
        controls = [each for each in path.judgements if not each.result.fault]
        path.swaps = Swaps(path.session, comparator, trials)
        if comparator.sides.new.is_reconciled:
            await path.swaps.run(controls)
        else:
            path.stopped_by = comparator.sides.new.doubts
    if so_far.swap_map and not any(each.result.grade for each in so_far.judgements):
        so_far.doubts.append(NO_SWAP)


def _in_turn(paths: Sequence[DrilledPath], deadline: float) -> Iterator[tuple[DrilledPath, float]]:
    """Each path, with its share of the time that is left when its turn comes."""
    left = sum(len(each.points) for each in paths)
    for path in paths:
        yield path, part_way_to(deadline, len(path.points) / left)
        left -= len(path.points)
