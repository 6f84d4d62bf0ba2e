"""What an audit concluded. `Audit` is the content of audit.json."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from drillkit.common.wording import listing
from drillkit.records.base import Conclusion, Record
from drillkit.records.verdicts import Doubt, Verdict


class RemarkKind(StrEnum):
    """Worst first."""

    OVER_BUDGET = "over-budget"
    LOSSY_FIELD = "lossy-field"
    UNRECORDED_WRITE = "unrecorded-write"
    UNOWNED_MERGE = "unowned-merge"
    HIDDEN_MERGE = "hidden-merge"
    REFIRED_EFFECT = "refired-effect"
    GROWING_FIELD = "growing-field"
    UNREAD_FIELD = "unread-field"
    OUTSIDE_REFERENCE = "outside-reference"
    """Only ever advice."""


class Remark(Record):
    id: str
    """The same for the same cause in every audit."""
    kind: RemarkKind
    cause: str
    field: str | None
    nodes: tuple[str, ...]
    evidence: str
    remedy: str
    fails_gate: bool = False

    @property
    def title(self) -> str:
        return f"{self.kind} in {self.field or listing(self.nodes) or 'the program'}"


class Gap(Record):
    """What was not audited."""

    kinds: tuple[RemarkKind, ...]
    reason: str


class FieldUse(Record):
    graph: str
    name: str
    reducer: str
    writers: tuple[str, ...]
    readers: tuple[str, ...] | None
    """None where reads were not watched."""
    sizes: tuple[tuple[int, int], ...]
    """(step, bytes) wherever it changed, in the thread in which it grew largest."""

    @property
    def title(self) -> str:
        return f"{self.graph}: {self.name}" if self.graph else self.name

    @property
    def peak(self) -> int:
        return max((size for _, size in self.sizes), default=0)


class ReducerTerm(Record):
    """A row of the reducer contract."""

    graph: str
    field: str
    reducer: str
    writers: tuple[str, ...]
    """The nodes that wrote it side by side."""
    observed: str
    policy: str = ""
    owner: str = ""
    stated_in: Literal["scenario", "docstring"] | None = None
    check: str = ""


class Deed(Record):
    """What one task did in a step."""

    task: str
    read: tuple[str, ...]
    routed_on: tuple[str, ...]
    wrote: tuple[tuple[str, str], ...]
    """Each field, with its value or its size."""


class StoryStep(Record):
    number: int
    graph: str
    deeds: tuple[Deed, ...]
    merges: tuple[str, ...]


class Refiring(Record):
    """What a replay and a fork from one checkpoint did. Each is None where it did not run."""

    before: str
    replay: tuple[str, ...] | None
    fork: tuple[str, ...] | None


class Readiness(Record):
    question: str
    answer: Literal["seen", "partly seen", "not seen", "contradicted"]
    evidence: str


class Audit(Conclusion):
    format: Literal[1] = 1
    scenario: str
    verdict: Verdict
    reason: str
    is_audited: bool = False
    """Whether the state could be read at all."""
    seed: int
    runtime: str
    command: str
    started: datetime
    remarks: tuple[Remark, ...] = ()
    gaps: tuple[Gap, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    notes: tuple[str, ...] = ()
    fields: tuple[FieldUse, ...] = ()
    contract: tuple[ReducerTerm, ...] = ()
    steps: int = 0
    story: tuple[StoryStep, ...] = ()
    """Of a long run, the first steps and the last."""
    refirings: tuple[Refiring, ...] = ()
    readiness: tuple[Readiness, ...] = ()
