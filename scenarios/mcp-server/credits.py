"""An MCP server with a store of its own, which no service of the scenario watches."""

from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("credits")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def limit() -> int:
    return 2500


@server.tool()
def add_credit(order: str, cents: int) -> None:
    file = Path(f"credit-{order}")
    set_credit(order, cents + (int(file.read_text()) if file.exists() else 0))


@server.tool(annotations=ToolAnnotations(idempotent_hint=True))
def set_credit(order: str, cents: int) -> None:
    Path(f"credit-{order}").write_text(str(cents))


server.run()
