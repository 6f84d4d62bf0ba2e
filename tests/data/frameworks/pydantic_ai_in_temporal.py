"""The worker of an agent whose requests and tools are activities; or with `submit`, its client."""

import asyncio
import json
import os
import sys

from pydantic_ai import Agent
from pydantic_ai.durable_exec.temporal import PydanticAIPlugin, TemporalDurability
from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    import desk

agent = Agent(
    "openai-chat:any", name="legal", tools=[desk.escalate], capabilities=[TemporalDurability()]
)


@workflow.defn
class Settle:
    __pydantic_ai_agents__ = (agent,)

    @workflow.run
    async def run(self) -> str:
        return (await agent.run(desk.REQUEST)).output


async def main():
    address, namespace = os.environ["TEMPORAL_ADDRESS"], os.environ["TEMPORAL_NAMESPACE"]
    client = await Client.connect(address, namespace=namespace, plugins=[PydanticAIPlugin()])
    if "submit" in sys.argv:
        print(json.dumps([await client.execute_workflow(Settle.run, id="T-1", task_queue="desk")]))
    else:
        await Worker(client, task_queue="desk", workflows=[Settle]).run()


if __name__ == "__main__":
    asyncio.run(main())
