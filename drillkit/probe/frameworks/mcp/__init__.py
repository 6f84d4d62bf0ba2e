"""The MCP SDK: the tool calls of its clients, and those that reach its servers.

A call has its points, and counts as applied, in the server if that has a probe. If not, as with
one in another language, the client stands in for it.
"""

from ...adapters import Framework
from . import client, server

FRAMEWORK = Framework(
    "MCP",
    attach={"mcp.client.session": client.attach, "mcp.server.runner": server.attach},
    telemetry_off={"FASTMCP_CHECK_FOR_UPDATES": "off"},
)
