"""An HTTP API, with its idempotency keys."""

import contextlib
from collections.abc import AsyncIterator

from drillkit.services.kind import Backing, Kind
from drillkit.services.kinds.http.keys import HttpService
from drillkit.services.kinds.http.stand_in import HttpStandIn


@contextlib.asynccontextmanager
async def _documented(name: str, spec: HttpService, backing: Backing) -> AsyncIterator[object]:
    if not spec.openapi:
        yield None
        return
    from drillkit.services.kinds.http.openapi.operations import Operations  # slow to import

    yield Operations(backing.folder / spec.openapi, backing.folder, backing.make_up)


def _can_be_copied(spec: HttpService) -> bool:
    """An item that a route remembers may be a lease."""
    remembers = any(each.remember for each in (*spec.routes, *spec.preset_routes))
    return not (spec.forward or spec.forward_to or remembers)


SERVICE = Kind(
    HttpService,
    HttpStandIn,
    _documented,
    shows_every_change=True,
    can_be_copied=_can_be_copied,
)
