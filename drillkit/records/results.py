"""What a drill concluded. `Results` is the content of results.json."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from drillkit.records.audit import Audit
from drillkit.records.base import Record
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
    life: int | None = None


class Row(Record):
    baseline: Cell | None = None
    trial: Cell | None = None
    mark: Literal["same", "extra", "missing", "changed", "tolerated"] = "same"


class LifeStory(Record):
    nodes: tuple[str, ...]
    ending: str
    seconds: float
    output: str = ""
    side: str = ""
    """In a swap, which side it ran on."""


class Evidence(Record):
    """One trial beside the baseline."""

    trial: str
    kills: tuple[str, ...]
    baseline: LifeStory
    lives: tuple[LifeStory, ...]
    effects: tuple[Row, ...]
    outcome: tuple[Row, ...]
    rows_left_out: int = 0


class Finding(Record):
    id: str
    """The same for the same cause in every drill."""
    kind: Kind
    cause: str
    blame: Literal["kill", "swap"] = "kill"
    """A swap is blamed only for damage that a kill with no swap did not do."""
    nodes: tuple[str, ...]
    what: str
    where: str
    why: str
    fix: str
    guard: str = ""
    """The calls of drillkit's guard that do what `fix` says."""
    replay: str
    trials: tuple[str, ...]
    flaky: bool = False
    """A cold run of the same trial did not show it again."""
    evidence: Evidence
    departure: Departure | None = None


class TrialResult(Record):
    name: str
    title: str
    kills: tuple[str, ...]
    hash_seeds: tuple[int, ...]
    verdict: Literal["pass", "fail", "inconclusive", "skipped"]
    """A trial is skipped when a life never came to the point."""
    kills_landed: int
    recovery_seconds: float | None = None
    repeated_nodes: int = 0
    repeated_seconds: float = 0.0
    repeated_tokens: int = 0
    repeated_tools: tuple[str, ...] = ()
    """Those that ran again with no effect that the drill could see."""
    repeated_approvals: int = 0
    restarted: bool = False
    """Its guard began it again."""
    swap: Literal["hot", "resume"] | None = None
    boundary: str | None = None
    grade: Grade | None = None
    draw: int = 0


class Results(Record):
    format: Literal[1] = 1
    scenario: str
    verdict: Verdict
    reason: str
    seed: int
    runtime: str
    warm: bool = False
    command: str
    started: datetime
    seconds: float
    baselines: tuple[str, ...] = ()
    baseline_effects: int = 0
    points: int = 0
    """How many points the baselines showed, tried or not."""
    left_out: tuple[str, ...] = ()
    """Planned trials that a budget or a first failure left unrun."""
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

    def count(self, verdict: str) -> int:
        return sum(trial.verdict == verdict for trial in self.trials)
