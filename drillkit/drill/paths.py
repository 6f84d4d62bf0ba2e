"""What a drill knows of one of its paths, as its steps fill that in."""

from dataclasses import dataclass, field

from drillkit.drill.judging.kill_comparator import KillComparator
from drillkit.drill.judging.trials import Trials
from drillkit.drill.session import Session
from drillkit.drill.steps.baselines import Baselines
from drillkit.drill.steps.swaps import Swaps
from drillkit.judge.judgement import Judgement
from drillkit.plan.points import Candidate
from drillkit.records.history import History
from drillkit.records.results import TrialResult
from drillkit.records.verdicts import Doubt


@dataclass
class DrilledPath:
    session: Session
    """Its trials follow this path."""
    baselines: Baselines
    adds: tuple[str, ...] = ()
    comparator: KillComparator | None = None
    """None where a run with no kill failed."""
    points: list[Candidate] = field(default_factory=list)
    chosen: list[Candidate] = field(default_factory=list)
    """Those of them that are to have a kill."""
    kills: Trials | None = None
    """With the faults."""
    new_side: Baselines | None = None
    swaps: Swaps | None = None
    stopped_by: list[Doubt] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.session.path.name

    @property
    def is_explored(self) -> bool:
        return bool(self.session.path.steering)

    @property
    def can_be_killed(self) -> bool:
        return bool(self.points and not self.stopped_by)

    @property
    def sides(self) -> list[Baselines]:
        return [self.baselines, *filter(None, [self.new_side])]

    @property
    def unkilled(self) -> list[History]:
        return [each for side in self.sides for each in side.histories]

    @property
    def rounds(self) -> list[Trials]:
        return list(filter(None, (self.kills, self.swaps.trials if self.swaps else None)))

    @property
    def judgements(self) -> list[Judgement]:
        return [each for trials in self.rounds for each in trials.judgements]

    @property
    def results(self) -> list[TrialResult]:
        """Each with the points that it stands for."""
        results = [each.result for each in self.judgements]
        own = {each.kills[0] for each in results if len(each.kills) == 1}
        shares: dict[tuple[str, ...], tuple[str, ...]] = {
            (each.point.name,): tuple(x.name for x in each.stands_for if x.name not in own)
            for each in self.chosen
        }
        return [
            each.model_copy(update={"stands_for": shares[each.kills]})
            if each.is_settled and each.kills_landed and shares.get(each.kills)
            else each
            for each in results
        ]
