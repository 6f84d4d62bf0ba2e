import asyncio

import job
import shop
from dbos import DBOS, SetWorkflowID

DBOS(config={"name": "orders", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})


@DBOS.step()
async def pack(branch):
    await asyncio.sleep(shop.delay_of(branch))
    return shop.post(f"/{branch}")


@DBOS.step()
async def ship():
    return shop.post("/shipments")


@DBOS.workflow()
async def order():
    await asyncio.gather(pack("left"), pack("right"))
    return await ship()


async def main():
    DBOS.launch()
    with SetWorkflowID(job.ORDER):
        job.report(await order())
    DBOS.destroy()


asyncio.run(main())
