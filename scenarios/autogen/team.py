"""Charge and ship an order with a GraphFlow of two agents."""

import asyncio
import json
import os
import sys
from pathlib import Path

import requests
from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import TextMessage
from autogen_agentchat.teams import DiGraphBuilder, GraphFlow

ORDER = "A-1042"
SAVED = Path("team.json")


def post(path):
    headers = {"Idempotency-Key": path + ORDER}
    reply = requests.post(os.environ["SHOP_URL"] + path, json={"order": ORDER}, headers=headers)
    reply.raise_for_status()
    return reply.json()["id"]


class Clerk(BaseChatAgent):
    produced_message_types = (TextMessage,)

    async def on_messages(self, messages, cancellation_token):
        made = await asyncio.to_thread(post, f"/{self.name}s")
        return Response(chat_message=TextMessage(content=made, source=self.name))

    async def on_reset(self, cancellation_token):
        pass


def new_team(**options):
    charge, shipment = Clerk("charge", "Charges"), Clerk("shipment", "Ships")
    graph = DiGraphBuilder().add_node(charge).add_node(shipment).add_edge(charge, shipment)
    return GraphFlow([charge, shipment], graph.build(), **options)


async def save(team, **facts):
    Path("team.part").write_text(
        json.dumps({"team": await team.save_state(), **facts}, default=str)
    )
    Path("team.part").replace(SAVED)


async def load(team):
    saved = json.loads(SAVED.read_text()) if SAVED.exists() else {}
    if saved:
        await team.load_state(saved["team"])
    return saved


async def faulty():
    """Saves as messages stream by, when the next agent has already been given its turn."""
    saved = await load(team := new_team())
    if saved.get("is_done"):
        return
    async for message in team.run_stream(task=None if saved else ORDER):
        if isinstance(message, TextMessage):
            await save(team)
    await save(team, is_done=True)


async def repaired():
    """Saves only while the team is stopped."""
    saved = await load(team := new_team(max_turns=1))
    for turn in range(saved.get("turns", 0), 2):
        await team.run(task=None if turn else ORDER)
        await save(team, turns=turn + 1)


asyncio.run({"faulty": faulty, "repaired": repaired}[sys.argv[1]]())
