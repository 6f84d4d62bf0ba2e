"""Ends the waits of an activity that no living worker has, and leaves its options as they were."""

import asyncio
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from temporalio.api.enums.v1 import PendingActivityState

from drillkit.services.kinds.temporal.clock import Clock
from drillkit.services.kinds.temporal.messages import seconds_of
from drillkit.services.kinds.temporal.server import IDENTITY, Namespace

BACKOFF = "backoff"
_NOBODYS_QUEUE = "drillkit-nobody"
_TICK_SECONDS = 0.01
_TIMING_OUT_SECONDS = 30


class Activity(NamedTuple):
    execution: Any
    info: Any

    @property
    def job(self) -> str:
        return f"{self.execution.run_id}/{self.info.activity_id}"

    @property
    def is_started(self) -> bool:
        return self.info.state not in (
            PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED,
            PendingActivityState.PENDING_ACTIVITY_STATE_PAUSED,
        )

    @property
    def queue(self) -> str:
        return str(self.info.activity_options.task_queue.name)


class Activities:
    def __init__(self, namespace: Namespace, clock: Clock) -> None:
        self._namespace, self._clock = namespace, clock
        self._paused_until: dict[str, float] = {}
        self._backoffs: dict[tuple[str, int], float] = {}

    def backoff_of(self, activity: Activity) -> float | None:
        """When its next attempt is due, if it waits for that."""
        if activity.job in self._paused_until:
            return self._paused_until[activity.job]
        info = activity.info
        if activity.is_started or not info.HasField("next_attempt_schedule_time"):
            return None
        # It is noted when first seen, since the server's time for it is yet to come.
        due = self._clock.when(info.next_attempt_schedule_time)
        return self._backoffs.setdefault((activity.job, info.attempt), due)

    def deadlines(self, activity: Activity, is_untaken: bool) -> Iterator[tuple[float, str]]:
        """Each with the option that sets it. The one that leaves no retry comes first."""
        info, when = activity.info, self._clock.when
        options, started = info.activity_options, when(info.last_started_time)
        if seconds_of(limit := options.schedule_to_close_timeout):
            yield self._clock.deadline(info.expiration_time, limit), "schedule_to_close_timeout"
        starts = {}
        if (backoff := self.backoff_of(activity)) is not None:
            yield backoff, BACKOFF
        elif is_untaken:
            starts["schedule_to_start_timeout"] = when(info.scheduled_time)
        else:
            starts["start_to_close_timeout"] = started
            starts["heartbeat_timeout"] = max(started, when(info.last_heartbeat_time))
        for option, start in starts.items():
            if seconds := seconds_of(getattr(options, option)):
                yield start + seconds, option

    async def end_wait(self, activity: Activity, option: str) -> None:
        if option != BACKOFF:
            await self._time_out(activity, option)
            return
        # An activity that goes on after a pause is due at once, and keeps its count of attempts.
        if self._paused_until.pop(activity.job, None) is None:
            await self._ask("PauseActivity", activity)
        await self._ask("UnpauseActivity", activity)

    async def _time_out(self, activity: Activity, option: str) -> None:
        """The server times it out itself, and so applies the retry policy. Until the options are
        restored, a further attempt would go to a queue that nobody polls."""
        if activity.is_started and option == "schedule_to_start_timeout":
            option = "schedule_to_close_timeout"  # The relay had taken it. Neither has a retry.
        changed = {option: timedelta(milliseconds=1), "task_queue": {"name": _NOBODYS_QUEUE}}
        mask = {"paths": [option, "task_queue.name"]}
        await self._ask(
            "UpdateActivityOptions", activity, activity_options=changed, update_mask=mask
        )
        if self._paused_until.pop(activity.job, None):
            await self._ask("UnpauseActivity", activity)
        async with asyncio.timeout(_TIMING_OUT_SECONDS):
            while (now := await self._as_it_is(activity)) and (
                now.info.attempt == activity.info.attempt or option.startswith("schedule")
            ):
                await asyncio.sleep(_TICK_SECONDS)
        if now:
            # Restored while it is scheduled, it would count as due since 1970, and time out.
            self._paused_until[activity.job] = self.backoff_of(now) or self._clock.now()
            await self._ask("PauseActivity", activity)
            await self._ask("UpdateActivityOptions", activity, restore_original=True)

    async def _as_it_is(self, activity: Activity) -> Activity | None:
        now = await self._namespace.ask("DescribeWorkflowExecution", execution=activity.execution)
        if now.workflow_execution_info.HasField("close_time"):
            return None
        own = (x for x in now.pending_activities if x.activity_id == activity.info.activity_id)
        return next((activity._replace(info=each) for each in own), None)

    async def _ask(self, method: str, activity: Activity, **fields: Any) -> None:
        own = {"execution": activity.execution, "id": activity.info.activity_id}
        await self._namespace.ask_if_there(method, identity=IDENTITY, **own, **fields)
