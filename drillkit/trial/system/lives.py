"""Makes one life of a system out of what each of its processes did between two kills."""

from collections.abc import Sequence
from typing import Any

from drillkit.records.history import Life
from drillkit.records.study import Study

_GROWING = ("runs", "tools", "decisions")
_OF_POINTS = ("points", "in_children", "traits")
_JOINED = (
    *(*_GROWING, "tools_offered", "databases", "checkpointed", "refused", "probe_problems"),
    *("mcp_tools", *_OF_POINTS),
)


def part_since(before: Life | None, now: Life, lives_on: bool) -> Life:
    """What a process did in one life. A task that a kill finds running belongs to the next.

    Only a process that began in this life can be aimed at, so only such a one has points.
    """
    earlier = {task.name for task in before.tasks if task.ended} if before else set()
    tasks = [x for x in now.tasks if x.name not in earlier and (x.ended or not lives_on)]
    changes: dict[str, Any] = {"tasks": tuple(tasks)}
    if before:
        changes |= {name: getattr(now, name)[len(getattr(before, name)) :] for name in _GROWING}
        changes |= dict.fromkeys(_OF_POINTS, ())
    return now.model_copy(update=changes)


def as_a_client(part: Life) -> Life:
    """It is never killed, so its steps are not the system's."""
    return part.model_copy(update=dict.fromkeys(("runs", "tasks", *_OF_POINTS), ()))


def joined(parts: Sequence[Life], **facts: Any) -> Life:
    """`facts` are the fields that say when and how the life ended."""
    lists = {name: [x for part in parts for x in getattr(part, name)] for name in _JOINED}
    studies = [part.study for part in parts if part.study]
    study = {name: [x for y in studies for x in getattr(y, name)] for name in Study.model_fields}
    whole: dict[str, Any] = {
        **{name: x if name in _GROWING else [*dict.fromkeys(x)] for name, x in lists.items()},
        "tasks": sorted((x for part in parts for x in part.tasks), key=lambda task: task.started),
        "definitions": {node: x for part in parts for node, x in part.definitions.items()},
        "study": study if studies else None,
    }
    return Life.model_validate(whole | facts)
