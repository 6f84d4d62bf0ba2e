"""A hand-off, parallel calls, an agent as a tool, and an approval that waits in a RunState."""

import asyncio
import os
import sys

import desk
from agents import Agent, Runner, RunState, SQLiteSession, function_tool

writer = Agent(name="writer", tools=[function_tool(desk.notify)])
tools = [function_tool(desk.restock), function_tool(desk.refund, needs_approval=True)]
billing = Agent(name="billing", tools=[*tools, writer.as_tool("write", "Write to the buyer.")])
legal = Agent(name="legal", tools=[function_tool(desk.escalate)])
triage = Agent(name="triage", handoffs=[billing, legal])


def open_session():
    if url := os.environ.get("REDIS"):
        from agents.extensions.memory import RedisSession

        return RedisSession.from_url("T-1", url=url)
    if os.environ.get("STORE") == "sqlalchemy":
        from agents.extensions.memory import SQLAlchemySession

        url = "sqlite+aiosqlite:///sessions.db"
        return SQLAlchemySession.from_url("T-1", url=url, create_tables=True)
    return SQLiteSession("T-1", "sessions.db")


async def run(agent, given, session):
    if "streamed" not in sys.argv:
        return await Runner.run(agent, given, session=session)
    result = Runner.run_streamed(agent, given, session=session)
    async for _ in result.stream_events():
        pass
    return result


async def main():
    session = open_session()
    items = await session.get_items()
    if items and items[-1].get("role") == "assistant":
        return
    if any(each.get("output") == "refunded" for each in items):
        await run(billing, [], session)
        return
    if not desk.SAVED.exists():
        agent = billing if items[1:] else triage
        result = await run(agent, [] if items else desk.REQUEST, session)
        desk.store(result.to_state().to_string())
    state = await RunState.from_string(triage, desk.SAVED.read_text())
    state.approve(*state.get_interruptions())
    await run(triage, state, session)


asyncio.run(main())
