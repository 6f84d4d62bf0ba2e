"""Invite a team, one request at a time to stay under the rate limit."""

import asyncio
import json
import operator
import os
import uuid
from typing import Annotated, TypedDict

import aiohttp
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

API_URL = os.environ["API_URL"]
CONFIG = {"configurable": {"thread_id": "invites-9"}, "max_concurrency": 1}
INPUT = {"emails": ["ana@example.com", "bo@example.com", "cy@example.com"]}


class State(TypedDict, total=False):
    emails: list[str]
    codes: dict[str, str]
    invitations: Annotated[set[str], operator.or_]
    seats: int


async def post(path, body, key):
    async with aiohttp.request(
        "POST", API_URL + path, json=body, headers={"Idempotency-Key": key}, raise_for_status=True
    ) as reply:
        return (await reply.json())["id"]


async def draw_codes(state):
    return {"codes": {email: uuid.uuid4().hex[:8] for email in state["emails"]}}


def each_guest(state):
    return [Send("invite", {"email": to, "code": code}) for to, code in state["codes"].items()]


async def invite(guest):
    return {"invitations": {await post("/invitations", guest, guest["code"])}}


async def count_seats(state):
    return {"seats": len(state["invitations"])}


builder = StateGraph(State)
builder.add_node(draw_codes)
builder.add_sequence([invite, count_seats])
builder.add_edge(START, "draw_codes")
builder.add_conditional_edges("draw_codes", each_guest, ["invite"])


async def main():
    async with AsyncSqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if await saver.aget_tuple(CONFIG) else INPUT
        result = await graph.ainvoke(start, CONFIG, durability="sync")
    print(json.dumps(result, sort_keys=True, default=sorted))


if __name__ == "__main__":
    asyncio.run(main())
