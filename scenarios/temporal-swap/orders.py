"""An order is charged and shipped. The next release screens it for fraud first."""

import asyncio
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.request import Request, urlopen

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

RELEASE = os.environ.get("RELEASE", "old")
LIMIT = timedelta(minutes=5)


def post(path, order):
    headers = {"Content-Type": "application/json", "Idempotency-Key": f"{path}-{order}"}
    request = Request(os.environ["API_URL"] + path, json.dumps({"order": order}).encode(), headers)
    with urlopen(request) as reply:
        return json.load(reply)["id"]


@activity.defn
def screen(order: str) -> bool:
    return not order.startswith("X")


@activity.defn
def charge(order: str) -> str:
    return post("/charges", order)


@activity.defn
def ship(order: str) -> str:
    return post("/shipments", order)


@workflow.defn(sandboxed=False)  # so that it can read RELEASE, which stands for an edit
class Order:
    @workflow.run
    async def run(self, order: str) -> str:
        # The fault: an order that is under way has no screening in its history.
        screens = RELEASE == "faulty" or (RELEASE == "repaired" and workflow.patched("screen"))
        if screens and not await self.do(screen, order):
            return "refused"
        await self.do(charge, order)
        await self.do(ship, order)
        return "shipped"

    def do(self, step, order):
        return workflow.execute_activity(step, order, start_to_close_timeout=LIMIT)


async def main(role):
    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"])
    if role == "worker":
        await Worker(
            client,
            task_queue="orders",
            workflows=[Order],
            activities=[screen, charge, ship],
            activity_executor=ThreadPoolExecutor(4),
            max_concurrent_activities=4,
        ).run()
    else:
        await client.start_workflow(Order.run, "A-7", id="order-A-7", task_queue="orders")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
