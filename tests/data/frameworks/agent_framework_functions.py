import asyncio

import shop
from agent_framework import FileCheckpointStorage, step, workflow


@step
async def charge(order: str, path: str = "/charges") -> str:
    return shop.post(path, has_key=False)


@step
async def ship(charge_id: str) -> str:
    return shop.post("/shipments")


@workflow
async def fulfil(order: str) -> str:
    return await ship(await charge(order))


async def main():
    storage = FileCheckpointStorage("checkpoints")
    built = fulfil.build(checkpoint_storage=storage)
    latest = await storage.get_latest(workflow_name="fulfil")
    await (built.run(checkpoint_id=latest.checkpoint_id) if latest else built.run("A-7"))


asyncio.run(main())
