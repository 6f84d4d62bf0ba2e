"""A trial's time, and the timers that fire early by it.

The server's clock cannot be moved. So a timer that is due in the trial's time is sent as a signal,
and in each history that goes out, that event reads as the timer's firing.
"""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from temporalio.api.enums.v1 import EventType

from drillkit.services.kinds.temporal.messages import attributes_of, seconds_of

TIMED_OUT = "drillkit: its timeout has passed"
"""The reason for which a workflow is terminated in place of that."""
_FIRES = "drillkit-timer:"


class Timer(NamedTuple):
    workflow_id: str
    run_id: str
    timer_id: str

    @property
    def signal(self) -> str:
        return _FIRES + self.timer_id


class Clock:
    def __init__(self) -> None:
        self._skips: list[tuple[float, float]] = []
        """When each was made, and the seconds that all have skipped until then."""
        self._shown: list[tuple[float, float]] = []
        """Those at which a timer fired. Only then does a workflow's own clock jump."""
        self.timers: dict[Timer, float] = {}
        """When each of those that run is due."""
        self._started_by: dict[Timer, int] = {}
        self._ended_by: dict[Timer, int] = {}

    def now(self) -> float:
        return (now := time.time()) + _skipped(self._skips, now)

    def when(self, timestamp: Any) -> float:
        """A time of the server's, as the trial's."""
        return (at := seconds_of(timestamp)) + _skipped(self._skips, at)

    def deadline(self, end: Any, limit: Any) -> float:
        """Likewise for the end of a limit, which all that was skipped since its start brings on."""
        return (at := seconds_of(end)) + _skipped(self._skips, at - seconds_of(limit))

    def skip(self, seconds: float) -> None:
        now = time.time()
        self._skips.append((now, _skipped(self._skips, now) + seconds))

    def fire(self, timer: Timer) -> None:
        self.timers.pop(timer, None)
        self._shown.append((now := time.time(), _skipped(self._skips, now)))

    def note(self, execution: Any, commands: Sequence[Any]) -> None:
        for kind, own in map(attributes_of, commands):
            if kind in ("start_timer", "cancel_timer"):
                timer = Timer(execution.workflow_id, execution.run_id, own.timer_id)
                self.timers.pop(timer, None)
                if kind == "start_timer":
                    self.timers[timer] = self.now() + seconds_of(own.start_to_fire_timeout)

    def rewrite(self, execution: Any, history: Any) -> None:
        """The same events come out the same each time, as a replay needs."""
        for event in history.events:
            if seconds := _skipped(self._shown, seconds_of(event.event_time)):
                at = event.event_time.ToNanoseconds() + int(seconds * 1e9)
                event.event_time.FromNanoseconds(at)
            kind, own = attributes_of(event)
            if kind == "workflow_execution_signaled" and own.signal_name.startswith(_FIRES):
                self._end(execution, own.signal_name.removeprefix(_FIRES), event, is_early=True)
            elif kind in ("timer_fired", "timer_canceled"):
                self._end(execution, own.timer_id, event)
            elif kind == "timer_started":
                timer = Timer(execution.workflow_id, execution.run_id, own.timer_id)
                self._started_by[timer] = event.event_id
            elif kind == "workflow_execution_terminated" and own.reason == TIMED_OUT:
                event.event_type = EventType.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT
                event.workflow_execution_timed_out_event_attributes.SetInParent()

    def _end(self, execution: Any, timer_id: str, event: Any, is_early: bool = False) -> None:
        timer = Timer(execution.workflow_id, execution.run_id, timer_id)
        self.timers.pop(timer, None)
        if self._ended_by.setdefault(timer, event.event_id) != event.event_id:
            # It has fired both ways. Every SDK passes over such an event.
            event.ClearField(event.WhichOneof("attributes"))
            event.event_type, event.worker_may_ignore = EventType.EVENT_TYPE_UNSPECIFIED, True
        elif is_early:
            event.event_type, fired = (
                EventType.EVENT_TYPE_TIMER_FIRED,
                event.timer_fired_event_attributes,
            )
            fired.timer_id, fired.started_event_id = timer_id, self._started_by.get(timer, 0)


def _skipped(skips: Sequence[tuple[float, float]], until: float) -> float:
    return next((total for at, total in reversed(skips) if at <= until), 0)
