"""Charge and ship an order with a workflow of Microsoft Agent Framework."""

import asyncio
import json
import os
import sys

import requests
from agent_framework import FileCheckpointStorage, WorkflowBuilder, WorkflowContext, executor

ORDER = "A-1042"


def post(path):
    headers = {"Idempotency-Key": path + ORDER}
    reply = requests.post(os.environ["SHOP_URL"] + path, json={"order": ORDER}, headers=headers)
    reply.raise_for_status()
    return reply.json()["id"]


@executor(id="charge")
async def charge(order: str, context: WorkflowContext[str]) -> None:
    await context.send_message(post("/charges"))


@executor(id="ship")
async def ship(charge_id: str, context: WorkflowContext[str, str]) -> None:
    context.set_state("shipment", shipment := post("/shipments"))
    await context.yield_output(shipment)


async def main():
    storage = FileCheckpointStorage("checkpoints")
    builder = WorkflowBuilder(name=ORDER, start_executor=charge, checkpoint_storage=storage)
    workflow = builder.add_edge(charge, ship).build()
    latest = await storage.get_latest(workflow_name=ORDER)
    events = await (
        workflow.run(checkpoint_id=latest.checkpoint_id) if latest else workflow.run(ORDER)
    )
    if sys.argv[1] == "faulty":  # A resume from the last checkpoint yields no output.
        shipments = events.get_outputs()
    else:
        shipments = [(await storage.get_latest(workflow_name=ORDER)).state["shipment"]]
    print(json.dumps({"shipments": shipments}))


asyncio.run(main())
