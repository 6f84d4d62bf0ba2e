"""An MCP server whose one tool pays."""

import requests
from mcp.server.mcpserver import MCPServer

server = MCPServer("bank")


@server.tool()
def pay(vendor: str, cents: int, key: str | None = None) -> str:
    payout, headers = {"vendor": vendor, "cents": cents}, {"Idempotency-Key": key}
    return requests.post("https://bank.test/payouts", json=payout, headers=headers).json()["id"]


server.run()
