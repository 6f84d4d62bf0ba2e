"""Open a ticket in a CRM that is reached through MCP."""

import os

from langgraph.graph import START, StateGraph
from mcp import Client


async def call(tool, **arguments):
    async with Client(os.environ["CRM_URL"]) as crm:
        return (await crm.call_tool(tool, arguments)).structured_content


def build(has_key):
    async def open_ticket(case):
        contact = await call("find_contact", email=case["email"])
        key = {"reference": case["case"]} if has_key else {}
        ticket = await call("create_ticket", contact=contact["id"], title=case["title"], **key)
        return {"ticket": ticket["id"]}

    return StateGraph(dict).add_node(open_ticket).add_edge(START, "open_ticket")


faulty, repaired = build(has_key=False), build(has_key=True)
