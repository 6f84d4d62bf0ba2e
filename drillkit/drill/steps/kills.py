"""The kills with no swap: which to run."""

from collections.abc import Mapping, Sequence

from drillkit.drill.judging.trials import Planned, Trials
from drillkit.drill.paths import DrilledPath
from drillkit.judge.judgement import Judgement
from drillkit.plan import trials as plan
from drillkit.plan.merging import for_copies
from drillkit.plan.points import Candidate
from drillkit.records.history import History
from drillkit.records.points import Point


class Kills:
    """Those of all paths. What the chosen points leave of `most` goes to the points that they
    stand for, where a trial has not vouched for those."""

    def __init__(self, urgency: Mapping[Candidate, plan.Urgency], most: int) -> None:
        """`urgency` has the points that were chosen."""
        self._urgency, self._spare = urgency, most - len(urgency)

    async def run(self, path: DrilledPath, trials: Trials) -> None:
        session, options, urgency = path.session, path.session.options, self._urgency
        chosen = path.chosen
        if options.is_replay:
            # For a swap, this is the control.
            only = options.only[:1] if options.swap else options.only
            await trials.run("Replay", [Planned(session.new_trial(only), True)] if only else [])
            return
        shares = {each.point: each.stands_for for each in chosen}
        seconds: dict[Point, tuple[plan.Kills | None, plan.Kills | None]] = {}

        def plan_second_kills(history: History, judgement: Judgement) -> None:
            # A point that fails by itself shows nothing new with a second kill.
            if options.depth > 1 and judgement.result.verdict == "pass":
                (own,) = history.trial.points
                for point in (own, *shares.get(own, ())):
                    seconds[point] = plan.second_kills(history, options.seed, at=point)

        order = sorted(plan.telling_first(chosen, session.seeds), key=lambda x: urgency[chosen[x]])
        in_order = [chosen[index] for index in order]
        copied = for_copies(in_order, session.project.scenario, options.seed)
        first = {
            x: session.new_trial((x.point,), may_start_from_a_copy=x.point in copied)
            for x in chosen
        }
        for title, are_copied in (("Kills", False), ("Resumes from copies of crash states", True)):
            own = (each for each in in_order if (each.point in copied) == are_copied)
            planned = [Planned(first[each], each.in_every_baseline) for each in own]
            await trials.run(title, planned, plan_second_kills)

        more = (
            [] if trials.should_stop else _not_vouched_for(chosen, trials.judgements)[: self._spare]
        )
        self._spare -= len(more)
        alike = [Planned(session.new_trial((each,)), True) for each in more]
        await trials.run("Kills that leave the same crash states", alike, plan_second_kills)

        twice = sorted((x for x, _ in seconds.values() if x), key=lambda kills: kills[0].name)
        pairs = plan.choose_pairs([x for _, x in seconds.values() if x], options.seed)
        again = [Planned(session.new_trial(each)) for each in twice + pairs]
        await trials.run("Kills during recovery", again)


def _not_vouched_for(chosen: Sequence[Candidate], judgements: Sequence[Judgement]) -> list[Point]:
    """A finding names the nodes that a kill must strike, and a gate counts the restarts."""
    clean = {each.result.kills for each in judgements if each.is_clean}
    return [x for each in chosen if (each.point.name,) not in clean for x in each.stands_for]
