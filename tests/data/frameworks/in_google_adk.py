import asyncio

import job
from google.adk import Agent, Runner
from google.adk.apps import App, ResumabilityConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types


def results(session):
    return [x.response["result"] for each in session.events for x in each.get_function_responses()]


def tool(work):
    def run(tool_context):
        return job.as_a_tool(work, results(tool_context.session))

    run.__name__ = work.__name__
    return run


async def main():
    clerk = Agent(name="clerk", model="gemini-any", tools=[tool(each) for each in job.STEPS])
    resumable = ResumabilityConfig(is_resumable=True)
    app = App(name="orders", root_agent=clerk, resumability_config=resumable)
    sessions = SqliteSessionService("sessions.db")
    runner = Runner(app=app, session_service=sessions, auto_create_session=True)
    ids = {"user_id": "shop", "session_id": job.ORDER}
    session = await sessions.get_session(app_name="orders", **ids)
    if session and session.events:
        start = {"invocation_id": session.events[-1].invocation_id}
    else:
        start = {"new_message": types.UserContent(f"Fulfil {job.ORDER}")}
    if not (session and any(x.author == "clerk" and x.is_final_response() for x in session.events)):
        async for _ in runner.run_async(**ids, **start):
            pass
    job.report(job.given_by(results(await sessions.get_session(app_name="orders", **ids))))


asyncio.run(main())
