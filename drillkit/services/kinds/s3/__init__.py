"""Amazon S3 and its kin, through moto. What counts is the objects that a trial leaves."""

import contextlib
from collections.abc import AsyncIterator

from drillkit.services.aws.stand_in import MOTO
from drillkit.services.kind import Backing, Kind
from drillkit.services.kinds.s3.keys import S3Service
from drillkit.services.kinds.s3.seeds import read_seeds
from drillkit.services.kinds.s3.stand_in import S3StandIn


@contextlib.asynccontextmanager
async def _seeds(name: str, spec: S3Service, backing: Backing) -> AsyncIterator[object]:
    yield read_seeds(name, spec, backing.folder)


SERVICE = Kind(S3Service, S3StandIn, _seeds, MOTO, shows_every_change=True)
