"""Fields that nothing reads, and large ones of which little is read.

Compiled code can read a value unseen, so these are only suspects until a run without them has
ended the same.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from drillkit.audit.remarks import actors, authored, remark, writers
from drillkit.common.wording import listing, size
from drillkit.records.audit import Remark, RemarkKind
from drillkit.records.history import Life
from drillkit.records.points import node_of
from drillkit.records.study import Part, Path, Study
from drillkit.scenario.keys.audit import AuditKeys

_DUMP_CHARACTERS = 10_000
_LITTLE = 0.1


class Suspect(NamedTuple):
    keep: tuple[Path, ...]
    """All that was seen to be read of the field."""
    remark: Remark


def suspects(life: Life, study: Study, keys: AuditKeys) -> dict[str, Suspect]:
    fields = [field for graph in study.graphs if graph.has_fields for field in graph.fields]
    idle = awaiting_other_input(life, study)
    open_fields = {field.name for field in fields} - _outputs(study, keys) - idle.keys()
    found = {**dict(_unread(study)), **dict(_dumps(study))}
    return {field: suspect for field, suspect in found.items() if field in open_fields}


def awaiting_other_input(life: Life, study: Study) -> Mapping[str, list[str]]:
    """Unread fields, with the nodes that did not run and whose code names them."""
    ran, read = {node_of(task.name) for task in life.tasks}, {each.field for each in study.reads}
    return {
        field.name: nodes
        for graph in study.graphs
        for field in graph.fields
        if field.name not in read and (nodes := [x for x in field.named_by if x not in ran])
    }


def only_swept(study: Study, keys: AuditKeys) -> tuple[list[str], list[str]]:
    """Fields that were read only as part of the whole state, and the nodes that took it."""
    named = {each.field for each in study.reads if each.how != "sweep"}
    doubtful = writers(study).keys() - named - _outputs(study, keys)
    sweeps = [each for each in study.reads if each.field in doubtful]
    return sorted({each.field for each in sweeps}), actors(each.task for each in sweeps)


def _outputs(study: Study, keys: AuditKeys) -> set[str]:
    of_schemas = (x.name for graph in study.graphs for x in graph.fields if x.is_output)
    return {*keys.outputs, *of_schemas, *_last_written(study) & {x.field for x in study.results}}


def _last_written(study: Study) -> set[str]:
    """No node could have read these, so they were written for the caller."""
    last = {step.run: step for step in study.steps if step.is_root and step.writes}
    return {x.field for step in last.values() for x in step.writes if not x.is_handed_on}


def _unread(study: Study) -> Iterator[tuple[str, Suspect]]:
    read = {each.field for each in study.reads}
    peaks: defaultdict[str, int] = defaultdict(int)
    for each in (each for step in study.steps for each in step.sizes):
        peaks[each.field] = max(peaks[each.field], each.stored)
    for field, nodes in writers(study).items():
        if field not in read:
            evidence = (
                f"It is written by {listing(nodes)} and takes up to {size(peaks[field])}. No node "
                "or routing function read it, and a run that hid it from them ended the same."
            )
            if any(each.field == field for each in study.results):
                evidence += " The caller took it only as a part of the whole state."
            remedy = (
                "If it is a result, put it in the graph's output schema or under audit.outputs. "
                "Otherwise drop it, or log it instead."
            )
            found = remark(RemarkKind.UNREAD_FIELD, "no-reader", field, nodes, evidence, remedy)
            yield field, Suspect((), found)


def _dumps(study: Study) -> Iterator[tuple[str, Suspect]]:
    writes = sorted(authored(study), key=lambda x: x.characters)
    taken_whole = {each.field for each in study.reads if each.how == "sweep"}
    for field, write in {each.field: each for each in writes}.items():
        if write.characters < _DUMP_CHARACTERS or field in taken_whole:
            continue
        parts = _read_parts([each for each in study.parts if each.field == field])
        used = sum(parts.values())
        if parts and () not in parts and used < _LITTLE * write.characters:
            (writer,) = actors([write.task])
            readers = actors(each.task for each in study.reads if each.field == field)
            places = listing([field + "".join(f"[{x}]" for x in path) for path in parts])
            evidence = (
                f"{writer} wrote {size(write.stored)} at once, of which {listing(readers)} read "
                f"{_share(used / write.characters)}: {places}. A run with the rest blanked ended "
                "the same."
            )
            remedy = (
                "Keep only what later nodes use. Store the rest outside the state, and keep its id."
            )
            found = remark(RemarkKind.GROWING_FIELD, "dump", field, [writer], evidence, remedy)
            yield field, Suspect(tuple(parts), found)


def _read_parts(parts: list[Part]) -> dict[Path, int]:
    """A part that was handed out, and of which nothing further was seen, counts as read."""
    outer = {part.path[:depth] for part in parts for depth in range(len(part.path))}
    largest_last = sorted(parts, key=lambda each: each.characters)
    read = {x.path: x.characters for x in largest_last if x.is_read or x.path not in outer}
    return {x: y for x, y in read.items() if not any(x[:n] in read for n in range(len(x)))}


def _share(fraction: float) -> str:
    return f"{fraction:.0%}" if fraction >= 0.01 else "under 1%"
