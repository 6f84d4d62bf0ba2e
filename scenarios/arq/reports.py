"""Render a report and send it. Run as a script, this asks for one."""

import asyncio
import json
import os
from urllib.request import Request, urlopen

from arq import create_pool
from arq.connections import RedisSettings

REDIS = RedisSettings.from_dsn(os.environ["REDIS_URL"])


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = Request(os.environ["API_URL"] + path, json.dumps(body).encode(), headers)
    with urlopen(request) as reply:
        return json.load(reply)["id"]


async def report(ctx, month):
    document = await asyncio.to_thread(post, "/documents", {"month": month}, f"render-{month}")
    await asyncio.to_thread(post, "/emails", {"document": document}, f"send-{month}")


class Faulty:
    redis_settings, functions = REDIS, (report,)
    max_tries = 1  # so that no report is sent twice


class Repaired:
    redis_settings, functions = REDIS, (report,)
    max_tries = 5  # The keys see to that.


async def submit():
    await (await create_pool(REDIS)).enqueue_job("report", "march")


if __name__ == "__main__":
    asyncio.run(submit())
    print(json.dumps({"submitted": 1}))
