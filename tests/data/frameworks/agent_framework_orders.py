"""A workflow for each of two orders."""

import asyncio
import sys

import shop
from agent_framework import (
    AgentResponse,
    FileCheckpointStorage,
    Message,
    WorkflowBuilder,
    WorkflowContext,
    executor,
)

charged = []


@executor(id="charge")
async def charge(order: str, context: WorkflowContext[str]) -> None:
    charged.append(shop.post(f"/charges/{order}"))
    reply = Message("assistant", ["Charged."], raw_representation={"is_stored": False})
    context.set_state("response", AgentResponse(messages=[reply], raw_representation="not stored"))
    await context.send_message(order)


@executor(id="ship")
async def ship(order: str, context: WorkflowContext[str]) -> None:
    shop.post(f"/shipments/{order}")
    context.set_state("is_paid", bool(charged) if "forgetful" in sys.argv else True)


async def main():
    storage = FileCheckpointStorage("checkpoints")
    for order in ("first", "second"):
        builder = WorkflowBuilder(name=order, start_executor=charge, checkpoint_storage=storage)
        workflow = builder.add_edge(charge, ship).build()
        latest = await storage.get_latest(workflow_name=order)
        await (workflow.run(checkpoint_id=latest.checkpoint_id) if latest else workflow.run(order))


asyncio.run(main())
