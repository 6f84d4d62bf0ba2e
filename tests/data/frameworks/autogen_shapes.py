import asyncio
import itertools
import sys

import job
import shop
from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import TextMessage
from autogen_agentchat.teams import DiGraphBuilder, GraphFlow, RoundRobinGroupChat

from drillkit.marks import step

turns_of_this_process = itertools.count()


class Clerk(BaseChatAgent):
    produced_message_types = (TextMessage,)

    async def on_messages(self, messages, cancellation_token):
        await asyncio.sleep(shop.delay_of(self.name) if self.name in ("left", "right") else 0)
        shop.post(f"/{self.name}")
        turn = next(turns_of_this_process)
        text = f"turn {turn}" if self.name == "forgetful" else f"{self.name} is done"
        return Response(chat_message=TextMessage(content=text, source=self.name))

    async def on_reset(self, cancellation_token):
        pass


def clerks(*names):
    return [Clerk(name, "") for name in names]


def branches():
    first, left, right = everyone = clerks("first", "left", "right")
    graph = DiGraphBuilder().add_node(first).add_node(left).add_node(right)
    graph.add_edge(first, left).add_edge(first, right)
    return [GraphFlow(everyone, graph.build(), max_turns=1)]


def two_teams():
    teams = [clerks("first", "forgetful"), clerks("third", "fourth")]
    return [RoundRobinGroupChat(each, max_turns=1) for each in teams]


async def main():
    saved = job.load({})
    for number, team in enumerate(globals()[sys.argv[1]]()):
        own = saved.setdefault(str(number), {"turns": 0})
        if own["turns"]:
            await team.load_state(own["team"])
        for turn in range(own["turns"], 2):
            await team.run(task=None if turn else job.ORDER)
            own.update(turns=turn + 1, team=await team.save_state())
            job.store(saved)


asyncio.run(step(main)() if "marked" in sys.argv else main())
