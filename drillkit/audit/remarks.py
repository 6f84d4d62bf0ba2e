"""What the parts of an audit share."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

from drillkit.records.audit import Remark, RemarkKind
from drillkit.records.points import node_of
from drillkit.records.study import Study, Write

INPUT, CALLER = "the input", "the caller"


def remark(
    kind: RemarkKind,
    cause: str,
    field: str | None,
    nodes: Iterable[str],
    evidence: str,
    remedy: str,
    subject: str = "",
) -> Remark:
    """`subject` sets remarks apart where the field does not."""
    identity = "\n".join((kind, cause, field or "", subject))
    return Remark(
        id=hashlib.sha256(identity.encode()).hexdigest()[:12],
        kind=kind,
        cause=cause,
        field=field,
        nodes=tuple(each for each in nodes if each not in (INPUT, CALLER)),
        evidence=evidence,
        remedy=remedy,
    )


def actors(tasks: Iterable[str]) -> list[str]:
    """Each node once."""
    nodes = (node_of(task) or CALLER for task in tasks)
    return list(dict.fromkeys(INPUT if node == "__start__" else node for node in nodes))


def authored(study: Study) -> Iterator[Write]:
    """The writes, less those that only hand a field on, or into a subgraph."""
    known = set()
    for step in study.steps:
        for write in step.writes:
            is_passed_in = not step.is_root and actors([write.task]) == [INPUT]
            if not (write.field in known and (write.is_handed_on or is_passed_in)):
                known.add(write.field)
                yield write


def writers(study: Study) -> defaultdict[str, list[str]]:
    """By field, in whichever graph."""
    tasks = defaultdict(list)
    for write in authored(study):
        tasks[write.field].append(write.task)
    return defaultdict(list, {field: actors(each) for field, each in tasks.items()})
