"""RQ. A job is a task, be it in a work-horse or in the worker itself."""

from types import ModuleType
from typing import Any

from ..adapters import Flow, Framework, Probe, install_hooks

NAME = "RQ"


def attach(probe: Probe, rq: ModuleType) -> None:
    flow = Flow(probe, NAME, has_state=False)

    def execute(execute: Any, job: Any) -> Any:
        with flow.job(job.func_name.rpartition(".")[2], [job.func]):
            return execute(job)

    def work(work: Any, worker: Any, *args: Any, **options: Any) -> Any:
        probe.tell("takes-jobs")
        # It looks for abandoned jobs every ten minutes by its own clock, which no drill moves.
        type(worker).should_run_maintenance_tasks = True
        return work(worker, *args, **options)

    base = "BaseWorker" if hasattr(getattr(rq.worker, "BaseWorker", None), "work") else "Worker"
    hooks = {"rq.job:Job._execute(self)": execute, f"rq.worker:{base}.work(self)": work}
    install_hooks(probe, NAME, hooks)


FRAMEWORK = Framework(NAME, attach={"rq": attach}, packages=("rq",))
