import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import job
import shop

from drillkit.marks import step

BRANCHES = ("left", "right")


def pack(branch, has_key=True):
    with step("pack"):
        shop.post(f"/{branch}", has_key)


def threads():
    def work(branch):
        time.sleep(shop.delay_of(branch))
        pack(branch)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, BRANCHES))


def tasks():
    async def work(branch):
        await asyncio.sleep(shop.delay_of(branch))
        pack(branch)

    async def main():
        await asyncio.gather(*map(work, BRANCHES))

    asyncio.run(main())


def backwards():
    for branch in sorted(BRANCHES, reverse=shop.IS_A_RESUME):
        pack(branch)


def loop():
    for done in range(job.load(0), len(BRANCHES)):
        pack(BRANCHES[done], has_key=False)
        job.store(done + 1)


globals()[sys.argv[1]]()
