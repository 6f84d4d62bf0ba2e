"""The run told step by step, and field by field: who wrote, who read, and how it merged."""

from collections import defaultdict, deque
from collections.abc import Iterator

from drillkit.audit.growth import numbered, series
from drillkit.audit.merges import behaviour
from drillkit.audit.remarks import INPUT, actors
from drillkit.common.wording import brief, count, size
from drillkit.records.audit import Deed, FieldUse, StoryStep
from drillkit.records.study import Read, Step, Study, Write

_FIRST_STEPS, _LAST_STEPS = 80, 20
_MOST_DEEDS = 30


def story(study: Study) -> Iterator[StoryStep]:
    reads = defaultdict(list)
    for read in study.reads:
        reads[read.task].append(read)
    merges = {(each.field, each.tasks[0]): each for each in study.merges}
    reducers = {(graph.name, x.name): x.reducer for graph in study.graphs for x in graph.fields}
    told = [(number, step) for number, step in numbered(study) if step.tasks or step.writes]
    for number, step in (*told[:_FIRST_STEPS], *deque(told[_FIRST_STEPS:], _LAST_STEPS)):
        tasks = list(dict.fromkeys([*step.tasks, *(each.task for each in step.writes)]))
        found = dict.fromkeys((each.field, each.task) for each in step.writes)
        notes = [
            f"{field}: {count(len(merge.tasks), 'write')} met in {reducers[step.graph, field]}, "
            f"which {behaviour([merge])}."
            for field, task in found
            if (merge := merges.get((field, task)))
        ]
        if more := tasks[_MOST_DEEDS:]:
            notes.append(f"Not shown: {count(len(more), 'more task')}.")
        deeds = tuple(_deed(task, step, reads[task]) for task in tasks[:_MOST_DEEDS])
        yield StoryStep(number=number, graph=step.graph, deeds=deeds, merges=tuple(notes))


def _deed(task: str, step: Step, reads: list[Read]) -> Deed:
    own = {each.field: None for each in reads if each.how != "route"}
    return Deed(
        task=INPUT if actors([task]) == [INPUT] else task,
        read=tuple(own),
        routed_on=tuple(each.field for each in reads if each.how == "route"),
        wrote=tuple((each.field, _shown(each)) for each in step.writes if each.task == task),
    )


def _shown(write: Write) -> str:
    value = next(iter(write.shown.values()), None)
    is_null = write.characters == len("null")
    return brief(value) if value is not None or is_null else f"({size(write.stored)})"


def field_uses(study: Study, has_reads: bool) -> Iterator[FieldUse]:
    sizes, writing, reading = series(study), defaultdict(list), defaultdict(list)
    for step in study.steps:
        for write in step.writes:
            writing[step.graph, write.field].append(write.task)
    for read in study.reads:
        # The routing function that picks the first node runs as part of taking the input.
        is_entry = actors([read.task]) == [INPUT]
        reading[read.field].append(
            read.task.replace("__start__", "START") if is_entry else read.task
        )
    for graph in study.graphs:
        for field in graph.fields:
            readers = [*actors(reading[field.name]), *["the output schema"] * field.is_output]
            yield FieldUse(
                graph=graph.name,
                name=field.name,
                reducer=field.reducer,
                writers=tuple(actors(writing[graph.name, field.name])),
                readers=tuple(readers) if has_reads and graph.has_fields else None,
                sizes=tuple(each[:2] for each in sizes.get((graph.name, field.name), ())),
            )
