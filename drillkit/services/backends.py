"""What stands behind some services for a whole drill: servers, containers and templates."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from drillkit.ownership.claim import Claim
from drillkit.scenario.schema import Project
from drillkit.scenario.services import ContainerService, PostgresService, SqliteService
from drillkit.services.container_service import ContainerPool
from drillkit.services.databases.sqlite import make_template


@contextlib.asynccontextmanager
async def open_backends(
    project: Project, template: Path, claim: Claim
) -> AsyncIterator[dict[str, object]]:
    services = project.scenario.services
    for spec in services.values():
        if isinstance(spec, SqliteService):
            make_template(spec, project.folder, template)
    backends: dict[str, object] = {}
    if not any(isinstance(spec, PostgresService | ContainerService) for spec in services.values()):
        yield backends
        return
    from drillkit.services.containers import Engine  # These two are slow to import.
    from drillkit.services.databases.postgres_server import open_postgres

    async with contextlib.AsyncExitStack() as stack:
        engine = await stack.enter_async_context(contextlib.aclosing(Engine(claim)))
        for name, spec in services.items():
            if isinstance(spec, PostgresService):
                server = open_postgres(name, spec, project.folder, engine)
                backends[name] = await stack.enter_async_context(server)
            elif isinstance(spec, ContainerService):
                backends[name] = pool = ContainerPool(spec, engine)
                await pool.fill()
        yield backends
