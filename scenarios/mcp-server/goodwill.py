"""Credit an order through an MCP server that runs as a child, over stdio."""

import sys

from langgraph.graph import START, StateGraph
from mcp import Client, StdioServerParameters

SERVER = StdioServerParameters(command=sys.executable, args=["credits.py"])


def build(tool):
    async def credit(order):
        async with Client(SERVER) as credits:
            limit = (await credits.call_tool("limit")).structured_content["result"]
            cents = min(order["cents"], limit)
            await credits.call_tool(tool, {"order": order["order"], "cents": cents})
        return {"credited": cents}

    return StateGraph(dict).add_node(credit).add_edge(START, "credit")


faulty, repaired = build("add_credit"), build("set_credit")
