"""A transfer, parallel calls, a confirmation and an AgentTool; or agents and nodes in a row."""

import asyncio
import sys

import desk
from google.adk import Agent, Event, Runner, Workflow
from google.adk.agents import BaseAgent, LoopAgent, ParallelAgent, RunConfig, SequentialAgent
from google.adk.agents.run_config import StreamingMode
from google.adk.apps import App, ResumabilityConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import FunctionTool
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import JoinNode
from google.genai import types

IDS = {"user_id": "buyer", "session_id": "T-1"}


def agent(name, *tools, **more):
    return Agent(name=name, model="gemini-any", tools=list(tools), **more)


def team():
    refund = FunctionTool(desk.refund, require_confirmation=True)
    billing = agent("billing", desk.restock, refund, AgentTool(agent("writer", desk.notify)))
    return agent("triage", sub_agents=[billing, agent("legal", desk.escalate)])


class Closer(BaseAgent):
    async def _run_async_impl(self, ctx):
        desk.post("/closures", {}, "close")
        yield Event(author=self.name, invocation_id=ctx.invocation_id, state={"closed": True})


def arranged():
    sides = [agent(name, desk.restock) for name in ("left", "right")]
    fan = ParallelAgent(name="fan", sub_agents=sides)
    again = LoopAgent(name="again", sub_agents=[agent("checker")], max_iterations=2)
    return SequentialAgent(name="all", sub_agents=[fan, again, Closer(name="closer")])


def workflow():
    def pay():
        return desk.refund(5)

    def shelve():
        return desk.restock("third")

    def close():
        desk.post("/closures", {}, "close")
        return "closed"

    join = JoinNode(name="join")
    edges = [("START", pay, (shelve, agent("left", desk.restock)), join, close)]
    return Workflow(name="returns", edges=edges)


def approval(events):
    """None unless the last question is still open."""
    answered = {x.id for each in events for x in each.get_function_responses()}
    for call in (x for each in events for x in each.get_function_calls()):
        if call.name == "adk_request_confirmation" and call.id not in answered:
            answer = types.FunctionResponse(
                id=call.id, name=call.name, response={"confirmed": True}
            )
            return types.UserContent(types.Part(function_response=answer))
    return None


def is_over(events):
    """An agent that was transferred to would take another turn."""
    said = (
        x
        for each in events
        if each.author == "billing" and each.content
        for x in each.content.parts
    )
    return any(each.text for each in said)


async def main():
    resumable = ResumabilityConfig(is_resumable=True)
    app = App(name="desk", root_agent=globals()[sys.argv[1]](), resumability_config=resumable)
    sessions = SqliteSessionService("sessions.db")
    runner = Runner(app=app, session_service=sessions, auto_create_session=True)
    config = RunConfig(streaming_mode=StreamingMode.SSE) if "streamed" in sys.argv else None

    async def events():
        session = await sessions.get_session(app_name=app.name, **IDS)
        return session.events if session else []

    async def run(**start):
        async for _ in runner.run_async(**IDS, **start, run_config=config):
            pass

    if not (so_far := await events()):
        await run(new_message=types.UserContent(desk.REQUEST))
    elif not (approval(so_far) or is_over(so_far)):
        await run(invocation_id=so_far[-1].invocation_id)
    if answer := approval(await events()):
        await run(new_message=answer)


asyncio.run(main())
