"""Workflows with one feature of Temporal each. The address and the namespace are hard-coded."""

import asyncio
import json
import os
import sys
import time
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError
from temporalio.worker import Worker

MINUTES = {"start_to_close_timeout": timedelta(minutes=5)}


def post(path, body):
    info = activity.info()
    key = f"{info.workflow_run_id}-{info.activity_id}-{body.get('item')}"
    request = urllib.request.Request(
        os.environ["API"] + path, json.dumps(body).encode(), {"Idempotency-Key": key}
    )
    with urllib.request.urlopen(request) as reply:  # the request
        return json.load(reply)["id"]


@activity.defn
def pay(who: str) -> str:
    return post("/payouts", {"to": who})  # pays


@activity.defn
async def mail(text: str) -> str:
    return await asyncio.to_thread(post, "/emails", {"text": text})


@activity.defn
def audit(text: str) -> str:
    return post("/audits", {"text": text})


@activity.defn
def slow(who: str) -> list:
    pay(who)
    time.sleep(0.3)  # A timeout that was left short would pass here.
    info = activity.info()
    return [info.start_to_close_timeout.seconds, info.retry_policy.maximum_attempts]


@activity.defn
def flaky(fails: int) -> str:
    if activity.info().attempt <= fails:
        raise ApplicationError("the bank is closed")
    return pay("bank")


@activity.defn
def export(items: int) -> int:
    details = activity.info().heartbeat_details
    for item in range(details[0] if details else 0, items):
        post("/rows", {"item": item})
        activity.heartbeat(item + 1)
        time.sleep(0.2)
    return items


def run(step, argument, **options):
    return workflow.execute_activity(step, argument, **(options or MINUTES))


@workflow.defn
class Child:
    @workflow.run
    async def run(self, who: str) -> str:
        return await run(pay, who)


@workflow.defn
class Everything:
    @workflow.run
    async def run(self, is_continued: bool = False) -> dict:
        if not is_continued:
            await asyncio.gather(run(pay, "ada"), run(mail, "hello"))
            await workflow.execute_local_activity(audit, "paid", **MINUTES)
            await workflow.execute_child_workflow(Child.run, "bo", id="child")
            workflow.continue_as_new(True)
        began = workflow.now()
        await workflow.sleep(timedelta(days=30))
        hourly = RetryPolicy(initial_interval=timedelta(hours=1))
        await run(flaky, 2, retry_policy=hourly, **MINUTES)
        await run(export, 3, heartbeat_timeout=timedelta(minutes=1), **MINUTES)
        return {"days": (workflow.now() - began).days, "namespace": workflow.info().namespace}


@workflow.defn
class Limited:
    @workflow.run
    async def run(self, limit: str) -> list:
        options = {
            "two-attempts": {"retry_policy": RetryPolicy(maximum_attempts=2), **MINUTES},
            "one-attempt": {"retry_policy": RetryPolicy(maximum_attempts=1), **MINUTES},
            "in-all": {"schedule_to_close_timeout": timedelta(minutes=5)},
        }
        if limit == "busy":
            with workflow.unsafe.sandbox_unrestricted():
                time.sleep(2.5)  # as an import may take on a busy machine
        settings = await run(slow, "ada", **options.get(limit, MINUTES))
        await run(mail, "paid")
        return settings


@activity.defn
def linger(seconds: float) -> None:
    time.sleep(seconds)


@workflow.defn
class Both:
    @workflow.run
    async def run(self) -> None:
        once = {"retry_policy": RetryPolicy(maximum_attempts=1), "task_queue": "payouts"}
        await asyncio.gather(run(linger, 1.5, **once, **MINUTES), run(mail, "hello"))


@activity.defn
def finalize(_: None) -> None:
    if activity.info().attempt > 1:
        raise ApplicationError("it is already finalized", non_retryable=True)


@workflow.defn
class Saga:
    @workflow.run
    async def run(self, is_the_child: bool = False) -> None:
        if not is_the_child:
            await workflow.execute_child_workflow(Saga.run, True, id="child")
            await workflow.wait_condition(lambda: False)
        try:
            await run(finalize, None)
        except ActivityError:
            await run(linger, 0)  # a compensation that leaves no other trace


@workflow.defn
class Hopeless:
    months = 0

    @workflow.query
    def age(self) -> int:
        return self.months

    @workflow.run
    async def run(self, how: str) -> None:
        with workflow.unsafe.sandbox_unrestricted():
            if os.environ.get("PAUSES"):
                await workflow.sleep(60)
        await run(pay, "ada")
        if how == "fails":
            raise ApplicationError("out of stock")
        if how == "raises":
            raise KeyError("sku")
        if how == "retries":
            await run(flaky, 1000)
        while how == "ticks":
            await workflow.sleep(timedelta(days=30))
            await run(mail, "a month has passed")
            self.months += 1
        await workflow.wait_condition(lambda: False)


@workflow.defn
class Reviewed:
    def __init__(self):
        self.answers = []

    @workflow.signal
    def approve(self, by: str, times: int = 1):
        self.answers.append(by * times)

    @workflow.update
    async def set_limit(self, cents: int) -> int:
        await run(audit, f"limit {cents}")
        self.answers.append(cents)
        return cents * 2

    @workflow.query
    def so_far(self) -> list:
        return self.answers

    @workflow.run
    async def run(self) -> list:
        await workflow.sleep(timedelta(hours=1))
        await run(mail, "please review")
        await workflow.wait_condition(lambda: len(self.answers) == 2, timeout=timedelta(days=3))
        await run(pay, "ada")
        return self.answers


async def hand_in(client, how, name, *args):
    options = {"id": str(uuid.uuid4()) if "new-id" in how else "job", "task_queue": "jobs"}
    if "deadline" in how:
        options["execution_timeout"] = timedelta(minutes=2)
    handle = await client.start_workflow(name, args=args, **options)
    if "answers" in how:
        await handle.signal("approve", "cy")
        await asyncio.sleep(0.5)
        await handle.execute_update("set_limit", 40)
        assert await handle.query("so_far") == ["cy", 40]
    if "leaves" not in how:
        print(json.dumps({"result": await handle.result()}))


async def main(role, *words):
    client = await Client.connect(os.environ.get("ADDRESS", "localhost:7233"), namespace="shop")
    if role == "client":
        await hand_in(client, *words)
        return
    async with Worker(
        client,
        task_queue=os.environ.get("QUEUE", "jobs"),
        workflows=[Both, Saga, Child, Everything, Limited, Hopeless, Reviewed],
        activities=[pay, mail, audit, slow, flaky, export, linger, finalize],
        activity_executor=ThreadPoolExecutor(4),
        max_concurrent_activities=4,
    ):
        await (hand_in(client, *words) if role == "both" else asyncio.Future())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
