"""The kills with no swap: which to run."""

from collections.abc import Mapping

from drillkit.drill.judging.trials import Planned, Trials
from drillkit.drill.session import Session
from drillkit.judge.judgement import Judgement
from drillkit.plan import trials as plan
from drillkit.plan.points import Candidate
from drillkit.records.history import History


async def run_kills(
    session: Session, trials: Trials, urgency: Mapping[Candidate, plan.Urgency]
) -> None:
    """`urgency` has the points that were chosen."""
    options = session.options
    if options.is_replay:
        # For a swap, this is the control.
        only = options.only[:1] if options.swap else options.only
        await trials.run("Replay", [Planned(session.new_trial(only), True)] if only else [])
        return
    twice: list[plan.Kills] = []
    pairs: list[plan.Kills] = []

    def plan_second_kills(history: History, judgement: Judgement) -> None:
        # A point that fails by itself shows nothing new with a second kill.
        if options.depth > 1 and judgement.result.verdict == "pass":
            again, pair = plan.second_kills(history, options.seed)
            twice.extend(filter(None, [again]))
            pairs.extend(filter(None, [pair]))

    chosen = list(urgency)
    first = [Planned(session.new_trial((each.point,)), each.in_every_baseline) for each in chosen]
    order = sorted(plan.telling_first(chosen, session.seeds), key=lambda x: urgency[chosen[x]])
    await trials.run("Kills", [first[index] for index in order], plan_second_kills)
    second = sorted(twice, key=lambda kills: kills[0].name) + plan.choose_pairs(pairs, options.seed)
    await trials.run("Kills during recovery", [Planned(session.new_trial(x)) for x in second])
