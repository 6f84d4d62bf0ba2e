"""A real Chroma server, started for each trial. Its items are the effects."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from drillkit.runtimes.extras import Extra
from drillkit.services.kind import Backing, Kind
from drillkit.services.kinds.chroma.keys import ChromaService
from drillkit.services.kinds.chroma.server import PACKAGE
from drillkit.services.kinds.chroma.stand_in import ChromaStandIn


@contextlib.asynccontextmanager
async def _folder_for_data(name: str, spec: ChromaService, backing: Backing) -> AsyncIterator[Path]:
    yield backing.new_folder()


SERVICE = Kind(
    ChromaService,
    ChromaStandIn,
    _folder_for_data,
    Extra("chroma", (PACKAGE,)),
    shows_every_change=True,
)
