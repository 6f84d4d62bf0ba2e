"""A refund goes out under the id of its call. Only an invocation that is resumed keeps that id."""

import asyncio
import json
import os
import sys
import urllib.request

from google.adk import Agent, Runner
from google.adk.apps import App, ResumabilityConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import ToolContext
from google.genai import types

TICKET = {"user_id": "buyer", "session_id": "T-88"}


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    url = os.environ["SHOP_URL"] + path
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).close()


def refund(order: str, cents: int, tool_context: ToolContext) -> str:
    """Pay money back to the customer."""
    post("/refunds", {"order": order, "cents": cents}, tool_context.function_call_id)
    return "The refund was paid."


agent = Agent(name="support", model="gemini-2.5-flash", tools=[refund])
app = App(name="shop", root_agent=agent, resumability_config=ResumabilityConfig(is_resumable=True))


async def main():
    sessions = SqliteSessionService("sessions.db")
    session = await sessions.get_session(app_name=app.name, **TICKET)
    events = session.events if session else []
    if any(each.author == agent.name and each.is_final_response() for each in events):
        return
    start = {"new_message": types.UserContent("The lamp of order A-1042 came back broken.")}
    if events and sys.argv[1] == "repaired":
        start = {"invocation_id": events[-1].invocation_id}
    runner = Runner(app=app, session_service=sessions, auto_create_session=True)
    async for _ in runner.run_async(**TICKET, **start):
        pass


asyncio.run(main())
