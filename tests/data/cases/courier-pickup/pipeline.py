"""Book a courier and tell the warehouse to expect it."""

import asyncio
import json
import os
import tempfile
import uuid
from typing import TypedDict

import aiohttp
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "pickup-52"}}
INPUT = {"depot": "north", "pallets": 2}
DATABASE = os.path.join(tempfile.gettempdir(), "pickups.db")


class State(TypedDict, total=False):
    depot: str
    pallets: int
    request: str
    booking: str
    notice: str


async def post(path, body, key):
    async with aiohttp.request(
        "POST", API_URL + path, json=body, headers={"Idempotency-Key": key}, raise_for_status=True
    ) as reply:
        return (await reply.json())["id"]


async def open_request(state):
    return {"request": str(uuid.uuid4())}


async def book_courier(state):
    body = {"depot": state["depot"], "pallets": state["pallets"]}
    return {"booking": await post("/bookings", body, f"{state['request']}-book")}


async def alert_warehouse(state):
    body = {"booking": state["booking"]}
    return {"notice": await post("/notices", body, f"{state['request']}-notice")}


builder = StateGraph(State)
builder.add_sequence([open_request, book_courier, alert_warehouse])
builder.add_edge(START, "open_request")


async def main():
    async with AsyncSqliteSaver.from_conn_string(DATABASE) as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if await saver.aget_tuple(CONFIG) else INPUT
        result = await graph.ainvoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True))


if __name__ == "__main__":
    asyncio.run(main())
