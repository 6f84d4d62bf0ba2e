"""How each fault is delivered: a function that takes a trial through all of its lives."""

from collections.abc import Awaitable, Callable

from drillkit.faults import kills, outages, rivals
from drillkit.records.faults import Fault
from drillkit.records.points import Point
from drillkit.trial.trial_run import TrialRun

FAULTS: dict[Fault, Callable[[TrialRun, Point], Awaitable[None]]] = {
    Fault.SIGTERM: kills.sigterm,
    Fault.ZOMBIE: rivals.zombie,
    Fault.TWINS: rivals.twins,
    Fault.RANDOM: kills.at_a_moment,
    Fault.LOST_REPLY: outages.lost_reply,
    Fault.NEW_HOST: kills.new_host,
    Fault.POSTGRES_RESTART: outages.postgres_restart,
}
