"""What the steps of a drill have brought."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from drillkit.drill.commit import commit_of
from drillkit.drill.paths import DrilledPath
from drillkit.drill.session import Session
from drillkit.drill.steps.paths import Paths
from drillkit.drill.steps.swaps import Swaps
from drillkit.judge.judgement import Judgement
from drillkit.judge.swap import chart
from drillkit.options import Options
from drillkit.records.audit import Audit
from drillkit.records.swaps import SwapMap
from drillkit.records.verdicts import Doubt
from drillkit.scenario.schema import Project


@dataclass
class SoFar:
    """Each step of a drill fills in its part."""

    project: Project
    options: Options
    opened: datetime = field(default_factory=lambda: datetime.now(UTC))
    commit: str = field(init=False)
    session: Session | None = None
    paths: Paths | None = None
    audit: Audit | None = None
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    """Those that belong to no one path."""

    def __post_init__(self) -> None:
        self.commit = commit_of(self.project.folder)

    @property
    def drilled(self) -> list[DrilledPath]:
        return self.paths.drilled if self.paths else []

    @property
    def judgements(self) -> list[Judgement]:
        kills = [x for each in self.drilled if each.kills for x in each.kills.judgements]
        return kills + [x for each in self.swaps for x in each.trials.judgements]

    @property
    def swaps(self) -> list[Swaps]:
        return [each.swaps for each in self.drilled if each.swaps]

    @property
    def swap_map(self) -> SwapMap | None:
        return chart.joined([each.chart for each in self.swaps]) if self.swaps else None

    @property
    def fails_fast(self) -> bool:
        rounds = (trials for each in self.drilled for trials in each.rounds)
        return self.options.fail_fast and any(trials.review.has_a_sure_finding for trials in rounds)

    @property
    def seconds(self) -> float:
        return round((datetime.now(UTC) - self.opened).total_seconds(), 2)
