import asyncio

import job
from agents import Agent, Runner, SQLiteSession, function_tool

session = SQLiteSession(job.ORDER, "sessions.db")


async def results():
    return [each["output"] for each in await session.get_items() if "output" in each]


def tool(work):
    async def run():
        return job.as_a_tool(work, await results())

    return function_tool(run, name_override=work.__name__, failure_error_function=None)


async def main():
    clerk = Agent(name="clerk", model="any", tools=[tool(each) for each in job.STEPS])
    items = await session.get_items()
    if not items or items[-1].get("role") != "assistant":
        await Runner.run(clerk, [] if items else f"Fulfil {job.ORDER}", session=session)
    job.report(job.given_by(await results()))


asyncio.run(main())
