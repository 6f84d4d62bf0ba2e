"""Celery. A task that a worker runs is a job; one that is called or applied in place is not."""

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ..adapters import Flow, Framework, Probe, install_hooks, within

NAME = "Celery"
_WATCHED_BROKERS = ("redis", "sqs")
_SHORT_SECONDS = 0.1
_SETTINGS = ("acks_late", "reject_on_worker_lost")


def attach(probe: Probe, _: ModuleType) -> None:
    flow = Flow(probe, NAME, has_state=False)

    def build_tracer(build: Any, name: str, task: Any, *args: Any, **options: Any) -> Any:
        """The tracer takes the function to call once, as it is built."""
        if options.get("eager") or getattr(task, "drillkit_run", None) is task.run:
            return build(name, task, *args, **options)
        run, settings = task.run, {x: bool(getattr(task, x)) for x in _SETTINGS}

        @contextlib.contextmanager
        def job() -> Iterator[None]:
            is_direct = task.request.called_directly or task.request.is_eager
            if is_direct or getattr(task.request, "drillkit_has_begun", False):
                yield
                return
            task.request.drillkit_has_begun = True
            with flow.job(name.rpartition(".")[2], [vars(task).get("_orig_run"), run], settings):
                yield

        task.run = task.drillkit_run = within(run, job)
        return build(name, task, *args, **options)

    install_hooks(probe, NAME, {"celery.app.trace:build_tracer(name, task, eager)": build_tracer})


def attach_to_the_worker(probe: Probe, _: ModuleType) -> None:
    def start(start: Any, worker: Any) -> Any:
        if str(worker.app.conf.broker_read_url).startswith(_WATCHED_BROKERS):
            probe.tell("takes-jobs")
        return start(worker)

    install_hooks(probe, NAME, {"celery.worker.worker:WorkController.start(self)": start})


def attach_to_its_jobs(probe: Probe, _: ModuleType) -> None:
    """A pool's parent goes on polling while a child has yet to begin a job, or has died with it."""

    def count(change: Any, *args: Any, **options: Any) -> None:
        change(*args, **options)
        probe.tell("holds-jobs", count=len(sys.modules["celery.worker.state"].reserved_requests))

    hooks = (f"celery.worker.state:{name}(request)" for name in ("task_reserved", "task_ready"))
    install_hooks(probe, NAME, dict.fromkeys(hooks, count))


def skip_mingling(probe: Probe, _: ModuleType) -> None:
    """Each start would wait a whole second for other workers to say what they have revoked."""
    hook = "celery.worker.consumer.mingle:Mingle.send_hello(c)"
    install_hooks(probe, NAME, {hook: lambda *_: {}})


def hurry_the_pool(probe: Probe, _: ModuleType) -> None:
    """It would give a dead child's job up only after 10 to 15 seconds."""

    def register(register: Any, pool: Any, hub: Any) -> None:
        register(pool, hub)
        pool.lost_worker_timeout = min(pool.lost_worker_timeout, _SHORT_SECONDS)
        hub.call_repeatedly(_SHORT_SECONDS, pool.maintain_pool)

    hook = "celery.concurrency.asynpool:AsynPool.register_with_event_loop(hub)"
    install_hooks(probe, NAME, {hook: register})


FRAMEWORK = Framework(
    NAME,
    attach={
        "celery.app.trace": attach,
        "celery.worker.worker": attach_to_the_worker,
        "celery.worker.state": attach_to_its_jobs,
        "celery.worker.consumer.mingle": skip_mingling,
        "celery.concurrency.asynpool": hurry_the_pool,
    },
    packages=("celery", "kombu", "billiard"),
)
