import asyncio

import job
from agent_framework import FileCheckpointStorage, WorkflowBuilder, WorkflowContext, executor


def worker(work):
    @executor(id=work.__name__)
    async def handle(text: str, context: WorkflowContext[str]) -> None:
        context.set_state("last", result := work(text))
        if work is not job.ship:
            await context.send_message(result)

    return handle


async def main():
    storage, steps = FileCheckpointStorage("checkpoints"), [worker(each) for each in job.STEPS]
    builder = WorkflowBuilder(name="order", start_executor=steps[0], checkpoint_storage=storage)
    workflow = builder.add_chain(steps).build()
    if latest := await storage.get_latest(workflow_name="order"):
        await workflow.run(checkpoint_id=latest.checkpoint_id)
    else:
        await workflow.run(job.ORDER)
    job.report((await storage.get_latest(workflow_name="order")).state["last"])


asyncio.run(main())
