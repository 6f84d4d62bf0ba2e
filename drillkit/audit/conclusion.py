"""Puts the parts of an audit together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from drillkit.audit import growth, hidden, reads, story, survival, travel
from drillkit.audit.merges import Merges
from drillkit.audit.readiness import readiness
from drillkit.common.wording import listing
from drillkit.records.audit import Audit, Gap, Remark, RemarkKind
from drillkit.records.history import History
from drillkit.records.study import Study
from drillkit.records.swaps import SwapMap
from drillkit.records.verdicts import UNDECIDED, Doubt
from drillkit.scenario.keys.audit import WHOLE_STATE
from drillkit.scenario.schema import Scenario


@dataclass
class Observations:
    """What the runs of an audit have brought."""

    history: History | None = None
    """That of the study. Without one, `obstacle` says why."""
    obstacle: str = ""
    confirmed: list[Remark] = field(default_factory=list)
    """The suspects among the reads that a run without them bore out."""
    trips: list[travel.Trip] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


def has_fields(history: History) -> bool:
    study = history.last.study
    return bool(study and any(graph.fields for graph in study.graphs))


def conclude(seen: Observations, scenario: Scenario, swap: SwapMap | None, **heading: Any) -> Audit:
    """`heading` are the fields of `Audit` that say which run this was."""
    history = seen.history
    if not (history and (study := history.last.study)):
        everything = Gap(kinds=tuple(RemarkKind), reason=seen.obstacle)
        return Audit(
            scenario=scenario.name,
            **UNDECIDED,
            gaps=(everything,),
            doubts=(*seen.doubts, *_gate_doubts(scenario, [everything])),
            **heading,
        )
    merges, gaps = Merges(study, scenario.audit), (*seen.gaps, *_gaps(study, seen.trips))
    found = [
        *seen.confirmed,
        *merges.remarks(),
        *growth.accumulation(study, scenario),
        *growth.over_budget(study, scenario),
        *hidden.hidden_merges(history, study, scenario.audit),
        *hidden.unrecorded_writes(study),
        *survival.losses(study),
        *survival.outside_references(history, study, scenario),
        *travel.remarks(seen.trips),
    ]
    remarks = _ranked(found, scenario)
    doubts = (*seen.doubts, *_gate_doubts(scenario, gaps), *_idle_budgets(study, scenario))
    has_reads = bool(history.trial.study and history.trial.study.mode == "reads")
    return Audit(
        scenario=scenario.name,
        **UNDECIDED,
        is_audited=True,
        remarks=remarks,
        gaps=gaps,
        doubts=doubts,
        notes=(*seen.notes, *_notes(history, study, scenario, has_reads)),
        fields=tuple(story.field_uses(study, has_reads)),
        contract=tuple(merges.contract()),
        steps=max((number for number, _ in growth.numbered(study)), default=0),
        story=tuple(story.story(study)),
        refirings=tuple(travel.table(seen.trips)),
        readiness=tuple(readiness(history, study, scenario, swap)),
        **heading,
    )


def _ranked(found: Sequence[Remark], scenario: Scenario) -> tuple[Remark, ...]:
    first = {each.id: each for each in reversed(found)}
    gates = scenario.audit.gates
    marked = [x.model_copy(update={"fails_gate": x.kind in gates}) for x in first.values()]
    kinds = list(RemarkKind)
    return tuple(sorted(marked, key=lambda x: (not x.fails_gate, kinds.index(x.kind), x.title)))


def _gaps(study: Study, trips: Sequence[travel.Trip]) -> Iterator[Gap]:
    if not any(step.has_saver for step in study.steps):
        yield Gap(kinds=(RemarkKind.LOSSY_FIELD,), reason="the graph has no checkpointer")
    if any(not graph.has_fields for graph in study.graphs):
        reason = "a state is a plain value, and not a TypedDict, dataclass or pydantic model"
        yield Gap(kinds=(RemarkKind.UNREAD_FIELD,), reason=reason)
    if any(not graph.fields for graph in study.graphs):
        reason = "an entrypoint of the functional API keeps its state in variables"
        yield Gap(
            kinds=tuple(x for x in RemarkKind if x is not RemarkKind.REFIRED_EFFECT), reason=reason
        )
    for reason in travel.unsettled(trips):
        yield Gap(kinds=(RemarkKind.REFIRED_EFFECT,), reason=reason)


def _gate_doubts(scenario: Scenario, gaps: Sequence[Gap]) -> Iterator[Doubt]:
    for gap in gaps:
        if kinds := [each for each in gap.kinds if each in scenario.audit.gates]:
            message = (
                f"The scenario fails on {listing(kinds)}, which was not audited: {gap.reason}."
            )
            yield Doubt(code="not-audited", message=message)


def _unknown(names: Sequence[str], study: Study) -> list[str]:
    known = {field.name for graph in study.graphs for field in graph.fields}
    return [each for each in names if each not in known and each != WHOLE_STATE]


def _idle_budgets(study: Study, scenario: Scenario) -> Iterator[Doubt]:
    if names := _unknown(list(scenario.audit.max_size), study):
        message = f"audit.max_size names {listing(names)}, but no graph that ran has such a field."
        yield Doubt(code="unknown-field", message=message)


def _notes(history: History, study: Study, scenario: Scenario, has_reads: bool) -> Iterator[str]:
    keys = scenario.audit
    for key, names in (("outputs", keys.outputs), ("merges", list(keys.merges))):
        if unknown := _unknown(names, study):
            yield f"audit.{key} names {listing(unknown)}, but no graph that ran has such a field."
    for name, nodes in reads.awaiting_other_input(history.last, study).items() if has_reads else ():
        yield f"Nothing read {name}, but {listing(nodes)} may: this input does not lead there."
    names, nodes = reads.only_swept(study, keys)
    if names:
        yield (
            f"Nothing read {listing(names, 12)} by name. {listing(nodes)} took all of the state at "
            "once, which would hide a field that has no use."
        )
