"""How each fault is delivered: a function that takes a trial through all of its lives."""

from collections.abc import Awaitable, Callable

from drillkit.engine.faults import kills, outages, rivals
from drillkit.engine.stage import Stage
from drillkit.records.faults import Fault
from drillkit.records.points import Point

FAULTS: dict[Fault, Callable[[Stage, Point], Awaitable[None]]] = {
    Fault.SIGTERM: kills.sigterm,
    Fault.ZOMBIE: rivals.zombie,
    Fault.TWINS: rivals.twins,
    Fault.RANDOM: kills.at_a_moment,
    Fault.LOST_REPLY: outages.lost_reply,
    Fault.NEW_HOST: kills.new_host,
    Fault.POSTGRES_RESTART: outages.postgres_restart,
}
