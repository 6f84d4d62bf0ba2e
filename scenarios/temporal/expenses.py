"""An expense is sent for review, and is paid once a manager has approved it."""

import asyncio
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.request import Request, urlopen

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.worker import Worker

LIMIT = timedelta(minutes=5)


def post(path, body):
    info = activity.info()
    key = f"{info.workflow_run_id}-{info.activity_id}"
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = Request(os.environ["API_URL"] + path, json.dumps(body).encode(), headers)
    with urlopen(request) as reply:
        return json.load(reply)["id"]


@activity.defn
def ask_for_review(expense: dict) -> str:
    return post("/reviews", expense)


@activity.defn
def pay(expense: dict) -> str:
    return post("/payouts", expense)


@activity.defn
def send_receipt(payout: str) -> str:
    return post("/emails", {"payout": payout})


@workflow.defn
class Expense:
    approver = None

    @workflow.signal
    def approve(self, approver: str):
        self.approver = approver

    @workflow.run
    async def run(self, expense: dict, attempts: int) -> dict:
        await workflow.execute_activity(ask_for_review, expense, start_to_close_timeout=LIMIT)
        await workflow.wait_condition(lambda: self.approver, timeout=timedelta(days=7))
        policy = RetryPolicy(maximum_attempts=attempts)
        payout = await workflow.execute_activity(
            pay, expense, start_to_close_timeout=LIMIT, retry_policy=policy
        )
        await workflow.execute_activity(send_receipt, payout, start_to_close_timeout=LIMIT)
        return {"payout": payout, "approver": self.approver}


async def main(role):
    client = await Client.connect("localhost:7233")
    if role == "worker":
        await Worker(
            client,
            task_queue="expenses",
            workflows=[Expense],
            activities=[ask_for_review, pay, send_receipt],
            activity_executor=ThreadPoolExecutor(4),
            max_concurrent_activities=4,
        ).run()
    else:
        # The fault: one attempt, so as never to pay twice. The key already sees to that.
        attempts = 1 if role == "faulty" else 5
        args = [{"employee": "E-12", "cents": 8400}, attempts]
        await client.start_workflow(Expense.run, args=args, id="expense-88", task_queue="expenses")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
