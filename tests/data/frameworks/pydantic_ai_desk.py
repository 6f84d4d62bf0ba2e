"""Parallel calls, an approval that waits in the messages, and a delegate."""

import asyncio
import sys

import desk
from pydantic_ai import Agent, DeferredToolRequests, ModelMessagesTypeAdapter, Tool
from pydantic_ai.toolsets import FunctionToolset

writer = Agent("openai-chat:any", name="writer", tools=[desk.notify])


async def write(input: str) -> str:
    """Write to the buyer."""
    return (await writer.run(input)).output


billing = Agent(
    "openai-chat:any",
    name="billing",
    tools=[desk.restock, Tool(desk.refund, requires_approval=True), write],
    toolsets=[FunctionToolset([desk.escalate]).prefixed("legal")],
    output_type=[str, DeferredToolRequests],
)


async def run(*prompt, **options):
    if "streamed" in sys.argv:
        async with billing.run_stream(*prompt, **options) as result:
            await result.get_output()
            desk.store(result.all_messages_json().decode())
    else:
        desk.store((await billing.run(*prompt, **options)).all_messages_json().decode())


async def main():
    if not desk.SAVED.exists():
        await run(desk.REQUEST)
    messages = ModelMessagesTypeAdapter.validate_json(desk.SAVED.read_text())
    if calls := [x for x in messages if x.kind == "response"][-1].tool_calls:
        answers = DeferredToolRequests(approvals=calls).build_results(approve_all=True)
        await run(message_history=messages, deferred_tool_results=answers)


asyncio.run(main())
