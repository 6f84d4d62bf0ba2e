"""Why a queue's job never came back, or came twice, in that queue's own words."""

from collections import Counter
from collections.abc import Sequence

from drillkit.judge.explain.causes import OF_A_LOST_JOB, Cause
from drillkit.judge.explain.diagnosis import returned_nodes, setback_of
from drillkit.records.advice import Advice
from drillkit.records.attempts import ACK, ENQUEUE, POP, TAKE, UNRECORDED, Attempt
from drillkit.records.history import History, TaskRun
from drillkit.records.points import node_of

_THEN_TWICE = " The job may then run twice, so {make_safe}."
_ADVICE = {
    (Cause.ACKED_EARLY, "Celery"): Advice(
        "`task_acks_late` is off, so Celery acknowledges a job just before it runs, and one that "
        "is killed after that never comes again. Nor does any with `ack_emulation` off.",
        "Set `task_acks_late = True` and `task_reject_on_worker_lost = True`." + _THEN_TWICE,
    ),
    (Cause.NOT_RETRIED, "Celery"): Advice(
        "`task_reject_on_worker_lost` is off, so when a child of the pool dies, Celery marks its "
        "job as failed with WorkerLostError and acknowledges it, even under `task_acks_late`.",
        "Set `task_reject_on_worker_lost = True`." + _THEN_TWICE,
    ),
    (Cause.LOST_IN_TAKING, "Celery"): Advice(
        "Celery pops a message from Redis, and only then records it under `unacked`. The worker "
        "died in between, where `task_acks_late` does not help.",
        "Keep a record of each job until it begins, and send those that are left again when a "
        "worker starts. Or use a broker with acknowledgements of its own, such as RabbitMQ or SQS.",
    ),
    (Cause.NOT_RETRIED, "RQ"): Advice(
        "RQ moves a job whose worker or work-horse has died to the FailedJobRegistry, unless it "
        "has a retry left. Nothing took this one up again.",
        "Enqueue it with `retry=Retry(max=3)`. A retry with an `interval` needs a worker that runs "
        "`--with-scheduler`, and one in `--burst` mode does not wait for any." + _THEN_TWICE,
    ),
    (Cause.LOST_IN_TAKING, "RQ"): Advice(
        "An RQ worker of several queues pops a job, and has it only in memory until it begins.",
        "Give each worker one queue. It then moves a job to an intermediate list as it takes it.",
    ),
    (Cause.NOT_RETRIED, "arq"): Advice(
        "arq counts the run that was killed as a try, and `max_tries` allowed no other.",
        "Raise `max_tries`; for a cron job it is 1 unless given." + _THEN_TWICE,
    ),
    (Cause.NOT_RETRIED, "Temporal"): Advice(
        "Temporal counts the attempt that died with its worker once that has timed out, and the "
        "activity's `maximum_attempts` allowed no other.",
        "Raise `maximum_attempts` in its RetryPolicy, and list the errors that must not be retried "
        "under `non_retryable_error_types`." + _THEN_TWICE,
    ),
    (Cause.ACKED_EARLY, "stream"): Advice(
        "The consumer sends XACK before the work is done, or reads with NOACK, so the entry was "
        "no longer pending when it died.",
        "Send XACK last, and take up pending entries with XAUTOCLAIM." + _THEN_TWICE,
    ),
    (Cause.NEVER_CLAIMED, "stream"): Advice(
        "The entry was delivered to the consumer that died, and stayed pending. XREADGROUP with "
        "`>` gives only new entries, and nothing claimed this one although it had long been idle.",
        "Call XAUTOCLAIM in the consumer's loop." + _THEN_TWICE + " If it claims on a timer of its "
        "own, set `target.quiet` above that interval.",
    ),
    (Cause.ACKED_EARLY, "SQS"): Advice(
        "The worker deleted the message before its work was done, so the queue had nothing left to "
        "deliver again.",
        "Call DeleteMessage last; under Celery, set `task_acks_late = True`." + _THEN_TWICE,
    ),
    (Cause.NEVER_CLAIMED, "SQS"): Advice(
        "The message that the dead process had received never came again. Either the resume ended "
        "while its visibility timeout still hid it, or one receive made it a dead letter.",
        "Poll on until ApproximateNumberOfMessagesNotVisible is 0 too, and allow more than one "
        "receive. If the next run always starts after the timeout, as under cron, give the service "
        "`resumes_late: true`.",
    ),
    (Cause.ACKED_EARLY, "list"): Advice(
        "The consumer pops a job, after which only its memory has it.",
        "Take it with BLMOVE into a list of jobs in progress, remove it from there with LREM when "
        "it is done, and move what is left there back at each start." + _THEN_TWICE,
    ),
    (Cause.NEVER_CLAIMED, "list"): Advice(
        "The job was moved to a list of jobs in progress, and stayed there when its consumer died.",
        "Move what is left in that list back to the queue when a consumer starts." + _THEN_TWICE,
    ),
}
_CAME_AGAIN = {
    "Celery": "Under `task_acks_late`, Celery runs a job that was cut short again from its start.",
    "RQ": "RQ's `retry` runs a job that was cut short again from its start.",
    "arq": "arq runs a job that was cut short again from its start, up to `max_tries`.",
    "Temporal": "Temporal retries an activity from its start when an attempt has timed out.",
    "stream": "The entry was still pending, so it was handled again from its start.",
    "SQS": "The message was not yet deleted, so it came again after its visibility timeout.",
    "list": "The job went back to its list, so it was handled again from its start.",
}
_ON_REPEATS = {
    "Temporal": "In an activity, make the key from `workflow_run_id` and `activity_id` of "
    "`activity.info()`, or from `workflow_id` and the step; never from `attempt` or `task_token`. "
    "`heartbeat_details` can lag behind the work, so a loop needs a key for each item too.",
}


def lost_job_cause(trial: History, baseline: History) -> Cause | None:
    """Why the process that was struck took a job with it, if it did."""
    if (cause := setback_of(trial)) in OF_A_LOST_JOB:
        return cause
    if not (takings := _of_the_struck(trial)):
        is_missing = _hands_jobs_in(baseline) and not _hands_jobs_in(trial)
        return Cause.NEVER_ENQUEUED if is_missing else None
    if takings[-1].metadata["queue"] == "Temporal":
        return None  # Its server would have told.
    last, times = takings[-1], _times_taken(trial)
    once = [x for x in takings if times[x.metadata["job"]] <= 1]
    if last.method == POP and not times[last.metadata["job"]]:
        return Cause.LOST_IN_TAKING
    if last in once and last.metadata.get("manner") == UNRECORDED:
        return Cause.ACKED_EARLY
    if _jobs(baseline):
        return _by_settings(last, once, trial, baseline)
    acks = {x.metadata.get("job"): x for x in trial.commits if x.method == ACK}
    if any(x.metadata["job"] not in acks and x.metadata.get("manner") != UNRECORDED for x in once):
        return Cause.NEVER_CLAIMED
    return Cause.ACKED_EARLY if last in once else None


def _by_settings(
    last: Attempt, once: Sequence[Attempt], trial: History, baseline: History
) -> Cause | None:
    """`last` is the last taking before the kill. The jobs of `once` never came again."""
    cut_short = {node_of(each.name) for each in _jobs(trial) if not each.ending}
    signs_of_a_loss = (
        returned_nodes(_jobs(baseline)) - returned_nodes(_jobs(trial)),
        cut_short and once,  # Another that ran twice may have made up the count.
        # A job that has returned is lost too, if its result was not stored and it never ran again.
        len(trial.lives) > 1 and not any(each.job for each in trial.last.tasks),
    )
    if not any(signs_of_a_loss):
        return None
    jobs = [x for x in _jobs(baseline) if node_of(x.name) in cut_short] or _jobs(baseline)

    def has(name: str, value: object) -> bool:
        return any((name, value) in each.settings for each in jobs)

    if has("acks_late", False):
        return Cause.ACKED_EARLY
    lost_a_child = any(life.lived_on for life in trial.lives) and bool(cut_short)
    is_given_up = (
        (lost_a_child and has("reject_on_worker_lost", False))
        or has("max_tries", 1)
        or (last.metadata["queue"] == "RQ" and last in once)
    )
    return Cause.NOT_RETRIED if is_given_up else None


def failed_retry(trial: History, baseline: History) -> str | None:
    """A job that the dead process had begun, and that then failed for good only here."""
    usual, now = ({node_of(x.name): x.ending for x in _jobs(each)} for each in (baseline, trial))
    begun = (node_of(x.name) for life in trial.lives[:-1] for x in life.tasks[::-1])
    return next((x for x in begun if (usual.get(x), now.get(x)) == ("returned", "raised")), None)


def has_finished_twice(node: str | None, trial: History, baseline: History) -> bool:
    """A job gets the same arguments again, so what then differs comes from what it finds."""
    return node in returned_nodes(_jobs(trial)) - returned_nodes(_jobs(baseline))


def advice_on_a_lost_job(cause: Cause, trial: History) -> Advice | None:
    takings = _of_the_struck(trial)
    return _ADVICE.get((cause, str(takings[-1].metadata["queue"]))) if takings else None


def why_it_came_again(trial: History) -> str:
    times = _times_taken(trial)
    again = (x for x in _of_the_struck(trial) if times[x.metadata["job"]] > 1)
    return next((_CAME_AGAIN.get(str(each.metadata["queue"]), "") for each in again), "")


def on_repeats_of_a_job(trial: History) -> str:
    queues = (str(x.metadata.get("queue")) for x in trial.commits if x.method in (TAKE, ACK))
    return next((_ON_REPEATS[each] for each in queues if each in _ON_REPEATS), "")


def _of_the_struck(trial: History) -> list[Attempt]:
    """The takings of jobs by each process that was struck, until then."""
    if trial.trial.manner and trial.trial.manner.spares_jobs:
        return []
    return [
        each
        for number, life in enumerate(trial.lives)
        if life.lived_on or number < len(trial.lives) - 1
        for each in trial.commits
        if each.method in (TAKE, POP) and "job" in each.metadata
        if each.life == number and life.killed in (None, each.process)
    ]


def _hands_jobs_in(history: History) -> bool:
    return any(each.method == ENQUEUE for each in history.commits)


def _times_taken(trial: History) -> Counter[object]:
    return Counter(each.metadata.get("job") for each in trial.commits if each.method == TAKE)


def _jobs(history: History) -> Sequence[TaskRun]:
    return [task for life in history.lives for task in life.tasks if task.is_a_job]
