"""Order three renditions of a video and publish them as a playlist."""

import asyncio
import json
import os
import time

import aiohttp
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.func import entrypoint, task

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "video-launch"}}
INPUT = {"video": "launch", "heights": [480, 720, 1080]}


async def post(path, body, key):
    async with aiohttp.request(
        "POST", API_URL + path, json=body, headers={"Idempotency-Key": key}, raise_for_status=True
    ) as reply:
        return (await reply.json())["id"]


@task
async def transcode(video, height):
    return await post("/renditions", {"video": video, "height": height}, f"{video}-{height}")


@task
async def publish(video, renditions):
    return await post("/playlists", {"video": video, "renditions": renditions}, f"{video}-list")


async def release(request):
    video = request["video"]
    renditions = await asyncio.gather(*(transcode(video, height) for height in request["heights"]))
    return {"renditions": renditions, "playlist": await publish(video, renditions)}


async def main():
    began = time.perf_counter()
    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as saver:
        workflow = entrypoint(checkpointer=saver)(release)
        start = None if await saver.aget_tuple(CONFIG) else INPUT
        result = await workflow.ainvoke(start, CONFIG)
    print(json.dumps({**result, "seconds": round(time.perf_counter() - began, 4)}, sort_keys=True))


if __name__ == "__main__":
    asyncio.run(main())
