import asyncio

import job
from pydantic_ai import Agent, ModelMessagesTypeAdapter, RunContext, Tool


def results(messages):
    return [x.content for each in messages for x in each.parts if x.part_kind == "tool-return"]


def tool(work):
    def run(ctx: RunContext):
        return job.as_a_tool(work, results(ctx.messages))

    return Tool(run, name=work.__name__)


async def main():
    clerk = Agent("openai-chat:any", name="clerk", tools=[tool(each) for each in job.STEPS])
    messages = ModelMessagesTypeAdapter.validate_python(job.load([]))
    if not messages or messages[-1].parts[-1].part_kind != "text":
        prompt = None if messages else f"Fulfil {job.ORDER}"
        async with clerk.iter(prompt, message_history=messages) as run:
            async for node in run:
                unsent = [node.request] if Agent.is_model_request_node(node) else []
                messages = run.all_messages() + unsent
                job.store(ModelMessagesTypeAdapter.dump_python(messages, mode="json"))
    job.report(job.given_by(results(messages)))


asyncio.run(main())
