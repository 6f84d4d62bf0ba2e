"""An MCP server, on stdio, with one tool that pays."""

import json
import os
import urllib.request

from mcp.server.mcpserver import MCPServer

server = MCPServer("payouts")


@server.tool()
def pay(vendor: str, cents: int) -> str:
    body = json.dumps({"vendor": vendor, "cents": cents}).encode()
    request = urllib.request.Request(
        os.environ["API_URL"] + "/payouts", body, {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request, timeout=10) as reply:
        return json.load(reply)["id"]


if __name__ == "__main__":
    server.run()
