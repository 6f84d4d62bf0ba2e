"""A queue's setting is blamed only where a job really did not come back."""

import pytest

from drillkit.judge.explain.jobs import lost_job_cause
from drillkit.records.attempts import ENQUEUE, TAKE, Attempt, Disposition
from drillkit.records.history import History, Life, TaskRun, Trial


def run(queue, settings, *lives, killed=""):
    """Each life names the jobs that it took. One in capitals was cut short."""

    def task(job):
        ending = None if job.isupper() else "returned"
        facts = {"job": "pay", "ending": ending, "settings": [*settings.items()]}
        return TaskRun(name="pay", position=(), started=0, **facts)

    def taking(life, job):
        facts = {"metadata": {"queue": queue, "job": job.lower()}, "life": life}
        return Attempt(
            service="q", method=TAKE, path="", disposition=Disposition.COMMITTED, **facts
        )

    return History(
        trial=Trial(name="t", hash_seeds=()),
        lives=[
            Life(started=0, ended=1, ending="exited", killed=killed, tasks=[*map(task, jobs)])
            for jobs in lives
        ],
        attempts=[taking(life, job) for life, jobs in enumerate(lives) for job in jobs],
    )


@pytest.mark.parametrize(
    ("queue", "settings", "lives", "cause"),
    [
        ("Celery", {"acks_late": False}, ("A", "b"), "acked-early"),
        ("Celery", {"acks_late": False}, ("A", "bc"), "acked-early"),  # c is b, sent again.
        ("Celery", {"acks_late": False}, ("A", "ab"), None),
        ("Celery", {"acks_late": False}, ("a", "b"), None),
        ("Celery", {"acks_late": True}, ("bA", "a"), None),
        ("RQ", {}, ("A", "b"), "not-retried"),
        ("RQ", {}, ("bA", "a"), None),
        ("arq", {"max_tries": 1}, ("A", "b"), "not-retried"),
        ("arq", {"max_tries": 5}, ("bA", "a"), None),
    ],
)
def test_the_cause(queue, settings, lives, cause):
    assert lost_job_cause(run(queue, settings, *lives), run(queue, settings, "ab")) == cause


def test_a_worker_is_not_blamed_for_what_the_kill_of_another_process_lost():
    early = "Celery", {"acks_late": False}
    assert lost_job_cause(run(*early, "a", "", killed="api"), run(*early, "ab")) is None


def test_a_job_that_was_never_handed_in():
    job = Attempt(service="q", method=ENQUEUE, path="", disposition=Disposition.COMMITTED)
    without = run("Celery", {}, "", "", killed="api")
    handed_in = without.model_copy(update={"attempts": (job,)})
    assert lost_job_cause(without, handed_in) == "never-enqueued"
    assert lost_job_cause(handed_in, handed_in) is None
