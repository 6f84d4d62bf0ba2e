"""Teams in which a model picks who speaks next."""

import asyncio
import sys

import job
import shop
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import MagenticOneGroupChat, SelectorGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient

model = OpenAIChatCompletionClient(model="gpt-4.1-mini")
NAMES = ["pricer", "cashier", "shipper"]


def clerk(name):
    async def work() -> str:
        shop.post(f"/{name}", has_key="no-keys" not in sys.argv)
        return f"The {name} is through."

    return AssistantAgent(name, model, tools=[work], description=f"The {name}.")


async def selector():
    team = SelectorGroupChat(list(map(clerk, NAMES)), model, max_turns=1)
    saved = job.load({"turns": 0})
    if saved["turns"]:
        await team.load_state(saved["team"])
    for turn in range(saved["turns"], len(NAMES)):
        await team.run(task=None if turn else job.ORDER)
        job.store({"turns": turn + 1, "team": await team.save_state()})


async def magentic():
    """It cannot go on with a task, so all that can be kept is that one is done."""
    team = MagenticOneGroupChat(list(map(clerk, NAMES)), model)
    if not job.load(None):
        await team.run(task=job.ORDER)
        job.store(await team.save_state())


asyncio.run(globals()[sys.argv[1]]())
