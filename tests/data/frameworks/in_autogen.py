import asyncio

import job
from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import TextMessage
from autogen_agentchat.teams import RoundRobinGroupChat


class Worker(BaseChatAgent):
    produced_message_types = (TextMessage,)

    def __init__(self, work):
        super().__init__(work.__name__, "")
        self.work = work

    async def on_messages(self, messages, cancellation_token):
        text = self.work(messages[-1].content)
        return Response(chat_message=TextMessage(content=text, source=self.name))

    async def on_reset(self, cancellation_token):
        pass


async def main():
    team = RoundRobinGroupChat([Worker(each) for each in job.STEPS], max_turns=1)
    saved = job.load({"turns": 0})
    if saved["turns"]:
        await team.load_state(saved["team"])
    for turn in range(saved["turns"], len(job.STEPS)):
        result = await team.run(task=None if turn else job.ORDER)
        last = result.messages[-1].content
        job.store(saved := {"turns": turn + 1, "team": await team.save_state(), "last": last})
    job.report(saved["last"])


asyncio.run(main())
