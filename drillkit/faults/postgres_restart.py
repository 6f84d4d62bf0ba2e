"""Postgres is killed and started again under a process that lives on."""

import asyncio

from drillkit.faults import (
    COMMIT,
    IN_A_TASK,
    Advice,
    Fault,
    Manner,
    Point,
    Scenario,
    Section,
    TrialRun,
    is_at,
)
from drillkit.services.kinds.postgres.keys import PostgresService


def _servers(scenario: Scenario) -> dict[str, PostgresService]:
    return {name: x for name, x in scenario.services.items() if isinstance(x, PostgresService)}


def needs(scenario: Scenario) -> str | None:
    if any(each.server_env for each in _servers(scenario).values()):
        return "kills only a server that drillkit started; give image, not server_env"
    return None if _servers(scenario) else "needs a service of the kind postgres"


async def strike(run: TrialRun, point: Point, settings: Section) -> None:
    servers = [run.backends[name] for name in _servers(run.scenario)]
    async with run.held_at(point) as life:
        if not life:
            return
        await asyncio.gather(*(server.kill() for server in servers))
        life.hold.release(loses_reply=f":{COMMIT}:" in point.request)
        await asyncio.gather(*(server.restart() for server in servers))
        await life.wait()
    await run.restart_if_failed()


FAULT = Fault(
    needs=needs,
    strikes_at=lambda point: is_at(point, *IN_A_TASK),
    strike=strike,
    runs_alone=True,
    manner=Manner(
        summary="Postgres is killed and restarted, and the process lives on",
        story="its Postgres was killed and restarted {}",
        lives=("Life that lost Postgres", "Restarted life"),
        advice=Advice(
            "Postgres went away under the program. Its connections broke, and a commit in flight "
            "was applied but not answered. The program went on without the write, or made it "
            "again.",
            "Let the error end the process, or reconnect and retry. Give each row a unique key, "
            "and insert it with ON CONFLICT DO NOTHING.",
        ),
    ),
)
