"""A refund goes out under the id of its tool call, which is a key only once the call is stored."""

import asyncio
import json
import os
import sys
import urllib.request
from pathlib import Path

from pydantic_ai import Agent, ModelMessagesTypeAdapter, RunContext

HISTORY = Path("history.json")
agent = Agent("openai:gpt-5-mini", name="support", instructions="Refund broken goods.")


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    url = os.environ["SHOP_URL"] + path
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).close()


@agent.tool
def refund(ctx: RunContext, order: str, cents: int) -> str:
    """Pay money back to the customer."""
    post("/refunds", {"order": order, "cents": cents}, ctx.tool_call_id)
    return "The refund was paid."


def store(messages):
    HISTORY.with_suffix(".part").write_bytes(ModelMessagesTypeAdapter.dump_json(messages))
    HISTORY.with_suffix(".part").replace(HISTORY)


async def faulty(prompt, history):
    result = await agent.run(prompt, message_history=history)
    store(result.all_messages())


async def repaired(prompt, history):
    async with agent.iter(prompt, message_history=history) as run:
        async for node in run:
            unsent = [node.request] if Agent.is_model_request_node(node) else []
            store(run.all_messages() + unsent)


history = ModelMessagesTypeAdapter.validate_json(HISTORY.read_bytes()) if HISTORY.exists() else []
if not history or history[-1].parts[-1].part_kind != "text":
    prompt = None if history else "The lamp of order A-1042 came back broken."
    asyncio.run({"faulty": faulty, "repaired": repaired}[sys.argv[1]](prompt, history))
