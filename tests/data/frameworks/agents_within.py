"""Agents inside other things: a DBOS workflow, each other, and beside an MCP server."""

import asyncio
import os
import sys

import desk


def pydantic_ai_in_dbos():
    from dbos import DBOS, SetWorkflowID
    from pydantic_ai import Agent
    from pydantic_ai.durable_exec.dbos import DBOSDurability

    DBOS(config={"name": "desk", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})
    tools, durable = [DBOS.step()(desk.escalate)], [DBOSDurability()]
    agent = Agent("openai-chat:any", name="legal", tools=tools, capabilities=durable)

    @DBOS.workflow()
    async def settle():
        return (await agent.run(desk.REQUEST)).output

    async def main():
        with SetWorkflowID("T-1"):
            await settle()

    DBOS.launch()
    asyncio.run(main())
    DBOS.destroy()


def with_mcp():
    """An agent of one SDK calls that of another, and both call the same server."""
    import agents
    import pydantic_ai
    from agents.mcp import MCPServerStreamableHttp
    from pydantic_ai.mcp import MCPToolset

    crm = os.environ["CRM"]
    inner = pydantic_ai.Agent("openai-chat:any", name="inner", toolsets=[MCPToolset(crm)])

    @agents.function_tool
    async def delegate() -> str:
        return (await inner.run(desk.REQUEST)).output

    async def main():
        async with MCPServerStreamableHttp({"url": crm}) as server:
            outer = agents.Agent(name="outer", tools=[delegate], mcp_servers=[server])
            await agents.Runner.run(outer, desk.REQUEST)

    asyncio.run(main())


def with_a_store():
    """Pydantic AI with a store of the program's own."""
    import pickle

    from pydantic_ai import Agent
    from pydantic_ai.conversation_store import InMemoryConversationStore

    class Store(InMemoryConversationStore):
        async def write_record(self, *args, **options):
            await super().write_record(*args, **options)
            desk.store(pickle.dumps(vars(self)).hex())

    async def main():
        store, agent = Store(), Agent("openai-chat:any", name="left", tools=[desk.restock])
        if not desk.SAVED.exists():
            await store.save(await agent.run(desk.REQUEST, conversation_id="T-1"))

    asyncio.run(main())


def two_buyers():
    """A resume asks the first buyer's question again, on top of its stored answer."""
    import uuid
    from pathlib import Path

    from pydantic_ai import Agent, ModelMessagesTypeAdapter

    clerk, checker = (Agent("openai-chat:any", name=x) for x in ("clerk", "checker"))
    for buyer in ("ann", "bob"):
        file = Path(f"{buyer}.json")
        history = ModelMessagesTypeAdapter.validate_json(file.read_text()) if file.exists() else []
        result = clerk.run_sync(f"Greet {buyer} in {uuid.uuid4()}", message_history=history)
        file.write_bytes(result.all_messages_json())
        checker.run_sync(desk.REQUEST)


def side_by_side():
    from agents import Agent, Runner, SQLiteSession, function_tool

    # Each life leaves another session, which is empty and so no state.
    asyncio.new_event_loop().run_until_complete(SQLiteSession(str(os.getpid()), "s.db").get_items())

    left, right = (Agent(name=x, tools=[function_tool(desk.restock)]) for x in ("left", "right"))

    Runner.run_sync(Agent(name="checker"), desk.REQUEST)
    both = asyncio.gather(*(Runner.run(each, desk.REQUEST) for each in (left, right)))
    asyncio.get_event_loop().run_until_complete(both)


globals()[sys.argv[1]]()
