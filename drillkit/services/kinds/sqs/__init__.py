"""Amazon SQS, through moto. What counts is the work that its jobs lead to, and what is left."""

import contextlib
from collections.abc import AsyncIterator

from drillkit.services.aws.stand_in import require_moto
from drillkit.services.kind import Backing, Kind
from drillkit.services.kinds.sqs.keys import SqsService
from drillkit.services.kinds.sqs.stand_in import SqsStandIn


@contextlib.asynccontextmanager
async def _with_moto(name: str, spec: SqsService, backing: Backing) -> AsyncIterator[None]:
    require_moto(name)
    yield


SERVICE = Kind(SqsService, SqsStandIn, _with_moto)
