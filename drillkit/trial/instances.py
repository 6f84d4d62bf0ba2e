"""The processes that run in a trial, with one entry for each replica."""

from typing import NamedTuple

from drillkit.records.points import CLIENT, OWN_NAME, Point
from drillkit.scenario.keys.target import Target


class Instance(NamedTuple):
    process: str = ""
    folder: str = ""
    """Its own, below those for lives and for temporary files. Empty unless in a system."""

    @property
    def is_client(self) -> bool:
        return self.process == CLIENT


ALONE = Instance()


def instances_of(target: Target) -> list[Instance]:
    if not target.is_a_system:
        return [ALONE]
    return [
        Instance(process, (process or OWN_NAME) + f".{replica + 1}" * bool(replica))
        for process in target.programs
        for replica in range(target.replicas_of(process))
    ]


def process_at(point: Point, target: Target) -> str:
    """The one that is struck there. A moment that belongs to none is the first's."""
    named = point.task.partition("/")[0]
    return named if named in target.processes else next(iter(target.programs))
