"""What happens to the state inside a node, where neither a reducer nor the history sees it."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterator

from drillkit.audit.merges import statement
from drillkit.audit.remarks import actors, remark
from drillkit.common.wording import count, listing
from drillkit.records.audit import Remark, RemarkKind
from drillkit.records.history import History
from drillkit.records.study import Study, Write
from drillkit.scenario.keys.audit import AuditKeys


def hidden_merges(history: History, study: Study, keys: AuditKeys) -> Iterator[Remark]:
    fans = [(each.alongside + 1, "model call", each.task) for each in history.calls]
    fans += [(each.subgraphs, "subgraph", each.task) for each in study.fans]
    widest = {task: (width, noun) for width, noun, task in sorted(fans) if width > 1}
    writes: defaultdict[str, list[Write]] = defaultdict(list)
    for write in (write for step in study.steps for write in step.writes):
        writes[write.task].append(write)
    fields = [field for graph in study.graphs for field in graph.fields]
    owned = {field.name for field in fields if statement(field, keys).is_complete}
    joins = _Joins(history)
    for task, (width, noun) in widest.items():
        own = writes[task]
        # A count or a flag beside the result is not a second result.
        new = [each for each in own if not each.is_handed_on]
        results = joins.first(new) or [x for x in new if not _is_a_number(x)] or new
        if 0 < len(results) < width and not any(each.answers_tools for each in own):
            field = max(results, key=lambda each: each.characters).field
            (node,) = actors([task])
            evidence = (
                f"{node} ran {count(width, noun)} at once, and wrote one combined value. No "
                "reducer saw them meet, and no checkpoint holds them apart."
            )
            remedy = (
                "Make each a node or a Send of its own, and merge them in a reducer. If the node "
                "is meant to combine them, name the field's owner under audit.merges."
            )
            if field not in owned:
                yield remark(
                    RemarkKind.HIDDEN_MERGE, "in-node", field, [node], evidence, remedy, node
                )


class _Joins:
    """Knows the fields that end up with several of one task's answers."""

    def __init__(self, history: History) -> None:
        self._answers: defaultdict[str, set[str]] = defaultdict(set)
        for call in history.answers:
            self._answers[call.task].add(json.dumps(call.text)[1:-1])
        states = [each for each in history.states.values() if isinstance(each, dict)]
        self._text = functools.cache(lambda field: json.dumps([x.get(field) for x in states]))

    def first(self, writes: list[Write]) -> list[Write]:
        return next(([each] for each in writes if self._joins(each)), [])

    def _joins(self, write: Write) -> bool:
        answers = self._answers[write.task]
        found = [each for each in answers if each in self._text(write.field)]
        # "No" is in the text wherever "No doubt" is.
        return any(each not in max(found, key=len) for each in found)


def _is_a_number(write: Write) -> bool:
    return any(isinstance(each, int | float) for each in write.shown.values())


def unrecorded_writes(study: Study) -> Iterator[Remark]:
    readers = {(each.task, each.field) for each in study.reads}
    for step in study.steps:
        for field in step.changed_in_place:
            nodes = actors([x for x in step.tasks if (x, field) in readers] or step.tasks)
            evidence = (
                f"It was changed in place while {listing(nodes)} ran, and no write records the "
                "change. A checkpointer that stores only written fields loses it."
            )
            remedy = "Leave the state's values as they are, and return a new value for the field."
            yield remark(RemarkKind.UNRECORDED_WRITE, "in-place", field, nodes, evidence, remedy)
