"""A worker whose activities use Redis and an API. The count is not safe to repeat."""

import asyncio
import os
import sys
from datetime import timedelta
from urllib.request import Request, urlopen

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    import redis


@activity.defn
async def pay() -> None:
    redis.Redis.from_url(os.environ["CACHE"]).incr("payouts")
    body = os.environ["SHOP_TOKEN"].encode()
    urlopen(Request(os.environ["API"] + "/payouts", body, {"Idempotency-Key": "payout-1"})).close()


@workflow.defn(sandboxed=False)
class Payout:
    @workflow.run
    async def run(self) -> None:
        await workflow.execute_activity(pay, start_to_close_timeout=timedelta(minutes=5))


async def main(role):
    client = await Client.connect("localhost:7233")
    if role == "worker":
        await Worker(client, task_queue="payouts", workflows=[Payout], activities=[pay]).run()
    else:
        await client.start_workflow(Payout.run, id="payout-1", task_queue="payouts")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
