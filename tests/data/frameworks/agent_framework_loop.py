"""A letter goes back to its writer until the third draft."""

import asyncio
import sys

import job
import shop
from agent_framework import (
    Executor,
    FileCheckpointStorage,
    WorkflowBuilder,
    WorkflowContext,
    executor,
    handler,
)


class Writer(Executor):
    drafts = 0

    @handler
    async def write(self, _: str, context: WorkflowContext[int]) -> None:
        self.drafts += 1
        shop.post(f"/drafts/{self.drafts}", has_key="no-keys" not in sys.argv)
        await context.send_message(self.drafts)

    async def on_checkpoint_save(self):
        return {} if "forgetful" in sys.argv else {"drafts": self.drafts}

    async def on_checkpoint_restore(self, state):
        self.drafts = state.get("drafts", 0)


@executor(id="review")
async def review(draft: int, context: WorkflowContext[str]) -> None:
    context.set_state("reviews", context.get_state("reviews", 0) + 1)
    if draft < 3:
        await context.send_message("once more")
    else:
        shop.post("/letters")


async def main():
    storage, writer = FileCheckpointStorage("checkpoints"), Writer("write")
    builder = WorkflowBuilder(name="letter", start_executor=writer, checkpoint_storage=storage)
    workflow = builder.add_edge(writer, review).add_edge(review, writer).build()
    latest = await storage.get_latest(workflow_name="letter")
    await (workflow.run(checkpoint_id=latest.checkpoint_id) if latest else workflow.run(job.ORDER))


asyncio.run(main())
