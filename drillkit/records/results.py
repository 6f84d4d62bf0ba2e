"""What a drill concluded. `Results` is the content of results.json."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Literal

from drillkit.common.wording import listing
from drillkit.records.audit import Audit
from drillkit.records.base import Conclusion, Record
from drillkit.records.past import Past
from drillkit.records.paths import PathResult, on_path
from drillkit.records.reach import Reach
from drillkit.records.source import SourceLine, Stack
from drillkit.records.swaps import Departure, Grade, SwapMap
from drillkit.records.verdicts import Doubt, Verdict


class Kind(StrEnum):
    """Kinds of damage, worst first."""

    DUPLICATE_EFFECT = "duplicate-effect"
    LOST_EFFECT = "lost-effect"
    CHANGED_EFFECT = "changed-effect"
    REORDERED_EFFECT = "reordered-effect"
    SWAP_DRIFT = "swap-drift"
    RESUME_CRASHED = "resume-crashed"
    RESUME_HUNG = "resume-hung"
    OUTCOME_DIVERGED = "outcome-diverged"
    CHECK_FAILED = "check-failed"


class Mask(Record):
    """Something that the comparison does not hold the target to."""

    where: str
    what: str
    declared: bool = False


class Cell(Record):
    title: str
    body: str = ""
    node: str | None = None
    process: str = ""
    life: int | None = None
    at: float | None = None
    """For an effect: when, on the clock of its life's spans."""


class Row(Record):
    baseline: Cell | None = None
    trial: Cell | None = None
    mark: Literal["same", "extra", "missing", "changed", "tolerated"] = "same"
    differences: tuple[str, ...] = ()


class Span(Record):
    """One run of a node, in seconds since its life began to work."""

    node: str
    start: float
    end: float
    process: str = ""


class LifeStory(Record):
    nodes: tuple[str, ...]
    ending: str
    seconds: float
    output: str = ""
    side: str = ""
    """In a swap, which side it ran on."""
    spans: tuple[Span, ...] = ()
    was_killed: bool = False
    processes: tuple[str, ...] = ()
    killed: str | None = None
    """Of a system's processes, the one that died."""


class Evidence(Record):
    """One trial beside the baseline."""

    trial: str
    kills: tuple[str, ...]
    baseline: LifeStory
    lives: tuple[LifeStory, ...]
    effects: tuple[Row, ...]
    outcome: tuple[Row, ...]
    rows_left_out: int = 0
    beside: int | None = None
    """The index of a life that ran at the same time as the one before it."""

    @property
    def first_wrong(self) -> Cell | None:
        """The trial's first effect that should not be, or else the first that it lost."""
        wrong = [row for row in self.effects if row.mark in ("extra", "changed", "missing")]
        cells = [cell for row in wrong if (cell := self._repeat(row) or row.trial or row.baseline)]
        return min(cells, key=lambda x: (not x.life, x.life or 0, x.at or 0), default=None)

    def _repeat(self, row: Row) -> Cell | None:
        """Of two, the extra one is that whose id went unused, but the second did the harm."""
        if row.mark != "extra" or not (first := row.trial) or first.life != 1:
            return None
        later = (x.trial for x in self.effects if x.trial and x.trial.life != 1)
        return next((x for x in later if (x.title, x.node) == (first.title, first.node)), None)


class Excerpt(Record):
    """The user's code around one line, as it was when it was drilled."""

    at: SourceLine
    first_line: int
    lines: tuple[str, ...]


class Finding(Record):
    id: str
    """The same for the same cause in every drill."""
    kind: Kind
    cause: str
    blame: Literal["kill", "swap"] = "kill"
    """A swap is blamed only for damage that a kill with no swap did not do."""
    nodes: tuple[str, ...]
    source: Stack = ()
    """The user's call that made the effect or raised the error, or else the node's definition."""
    excerpts: tuple[Excerpt, ...] = ()
    inputs: tuple[str, ...] = ()
    """Those of the scenario's inputs on which it showed."""
    what: str
    where: str
    why: str
    fix: str
    guard: str = ""
    """The calls of drillkit's guard that do what `fix` says."""
    declaration: str = ""
    """The scenario's lines that would forgive it, where only the owner can tell if it harms."""
    replay: str
    trials: tuple[str, ...]
    flaky: bool = False
    """A cold run of the same trial did not show it again."""
    evidence: Evidence
    departure: Departure | None = None

    @property
    def title(self) -> str:
        return f"{self.kind} in {listing(self.nodes)}" if self.nodes else self.kind


class TrialResult(Record):
    name: str
    title: str
    path: str = ""
    kills: tuple[str, ...]
    hash_seeds: tuple[int, ...]
    verdict: Literal["pass", "fail", "inconclusive", "skipped"]
    """A trial is skipped when a life never came to the point."""
    kills_landed: int
    recovery_seconds: float | None = None
    repeated_nodes: int = 0
    repeated_seconds: float = 0.0
    repeated_model_calls: int = 0
    repeated_tokens: int = 0
    repeated_tools: tuple[str, ...] = ()
    """Those that ran again with no effect that the drill could see."""
    repeated_approvals: int = 0
    restarted: bool = False
    """It began again instead of resuming."""
    restarted_by_guard: bool = False
    restart_cause: str | None = None
    """Why it restarted, unless its guard chose that."""
    fault: str | None = None
    skipped_because: str = ""
    """Where that is not for a point that it never came to."""
    swap: Literal["hot", "resume"] | None = None
    boundary: str | None = None
    grade: Grade | None = None
    draw: int = 0
    from_a_copy: bool = False
    """It resumed from a copy of the crash state, in place of a first life and a real kill."""
    stands_for: tuple[str, ...] = ()
    """The points of its path that had no kill, since they leave the same crash state."""

    @property
    def point(self) -> str:
        """Its first, as `point_names` has it."""
        return on_path(self.kills[0], self.path)

    @property
    def title_and_draw(self) -> str:
        """Unlike its name, this does not depend on which other trials there are."""
        return self.title + f" (draw {self.draw + 1})" * bool(self.draw)

    @property
    def is_settled(self) -> bool:
        return self.verdict in ("pass", "fail")


def points_tried(trials: Iterable[TrialResult]) -> set[str]:
    return {x.point for x in trials if x.kills_landed and not (x.swap or x.fault)}


def points_shared(trials: Iterable[TrialResult]) -> dict[str, TrialResult]:
    """Each with the trial that stands for it."""
    return {on_path(name, each.path): each for each in trials for name in each.stands_for}


class Results(Conclusion):
    format: Literal[1] = 1
    scenario: str
    verdict: Verdict
    reason: str
    seed: int
    runtime: str
    warm: bool = False
    command: str
    commit: str = ""
    """Of the scenario's repository, with `+changes` if its files differed from that."""
    started: datetime
    seconds: float
    baselines: tuple[str, ...] = ()
    baseline_effects: int = 0
    points: int = 0
    """How many points the baselines showed, tried or not."""
    points_covered: int = 0
    """How many of them a kill landed at, or leave the same crash state as one of those."""
    point_names: tuple[str, ...] = ()
    """Those points, in running order. One of a path that has a name ends in ` on NAME`."""
    paths: tuple[PathResult, ...] = ()
    """Empty for a scenario with no `inputs:` in which no other path was found."""
    left_out: tuple[str, ...] = ()
    """Planned trials that a budget or a first failure left unrun."""
    reach: Reach | None = None
    resume_limit_seconds: float | None = None
    findings: tuple[Finding, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    notes: tuple[str, ...] = ()
    masks: tuple[Mask, ...] = ()
    trials: tuple[TrialResult, ...] = ()
    swap: SwapMap | None = None
    audit: Audit | None = None
    upstream_calls: int = 0
    sample: Evidence | None = None
    """A trial that passed, to show what was compared."""
    past: Past | None = None
    """What the history database said once it had this drill."""

    def count(self, verdict: str) -> int:
        return sum(trial.verdict == verdict for trial in self.trials)

    @property
    def tried_points(self) -> set[str]:
        return points_tried(self.trials)

    @property
    def shared_points(self) -> dict[str, TrialResult]:
        """Those at which no kill landed, not even the first of two."""
        tried = self.tried_points
        return {x: trial for x, trial in points_shared(self.trials).items() if x not in tried}

    @property
    def skipped_points(self) -> set[str]:
        plain = [x for x in self.trials if x.kills and not x.fault]
        skipped = {x.point for x in plain if x.verdict == "skipped"}
        return skipped.difference(self.tried_points, points_shared(self.trials))

    @property
    def coverage(self) -> float:
        """The share of points that are covered. Those that no run came to again do not count."""
        covered = len(self.tried_points) + len(self.shared_points)
        return covered / (self.points - len(self.skipped_points)) if covered else 0

    @property
    def compared_effects(self) -> int:
        return sum(self.reach.effects.values()) if self.reach else self.baseline_effects

    @property
    def recovery_times(self) -> list[float]:
        return [x.recovery_seconds for x in self.trials if x.recovery_seconds is not None]

    @property
    def most_repeated_tokens(self) -> int:
        return max((trial.repeated_tokens for trial in self.trials), default=0)
