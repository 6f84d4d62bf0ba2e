"""A real Postgres server, with a database for each trial."""

from contextlib import AbstractAsyncContextManager

from drillkit.services.kind import Backing, Kind
from drillkit.services.kinds.postgres.keys import PostgresService
from drillkit.services.kinds.postgres.stand_in import PostgresStandIn


def _backend(
    name: str, spec: PostgresService, backing: Backing
) -> AbstractAsyncContextManager[object]:
    from drillkit.services.kinds.postgres.server import open_postgres  # slow to import

    return open_postgres(name, spec, backing.folder, backing.engine())


SERVICE = Kind(PostgresService, PostgresStandIn, _backend, shows_every_change=True)
