import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    import job

LIMIT = timedelta(minutes=5)


@workflow.defn
class Order:
    @workflow.run
    async def run(self):
        last = None
        for step in ("price", "charge", "ship"):
            last = await workflow.execute_activity(step, last, start_to_close_timeout=LIMIT)
        return last


async def main():
    client, steps = await Client.connect("localhost:7233"), [*map(activity.defn, job.STEPS)]
    threads = {"activity_executor": ThreadPoolExecutor(2), "max_concurrent_activities": 2}
    async with Worker(client, task_queue="orders", workflows=[Order], activities=steps, **threads):
        try:
            handle = await client.start_workflow(
                Order.run,
                id=job.ORDER,
                task_queue="orders",
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            )
        except WorkflowAlreadyStartedError:
            handle = client.get_workflow_handle(job.ORDER)
        job.report(await handle.result())


if __name__ == "__main__":
    asyncio.run(main())
