"""An MCP server with the scenario's tools. The SDK speaks the protocol."""

import contextlib
import importlib
from collections.abc import AsyncIterator

from drillkit.runtimes.extras import Extra
from drillkit.services.kind import Backing, Kind
from drillkit.services.kinds.mcp.keys import McpService
from drillkit.services.kinds.mcp.stand_in import McpStandIn


@contextlib.asynccontextmanager
async def _with_the_sdk(name: str, spec: McpService, backing: Backing) -> AsyncIterator[None]:
    """It is slow to import, and a life's first request must not wait for that."""
    importlib.import_module("drillkit.services.kinds.mcp.protocol")
    yield


SERVICE = Kind(
    McpService,
    McpStandIn,
    _with_the_sdk,
    Extra("mcp", ("mcp", "mcp_types")),
    shows_every_change=True,
    can_be_copied=lambda keys: not any(each.lists for each in keys.tools.values()),
)
