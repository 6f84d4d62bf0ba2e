"""Pay a vendor at most once, through an MCP server that is started again if it dies."""

import asyncio
import json
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

SERVER = StdioServerParameters(command=sys.executable, args=["bank_tools.py"])
ATTEMPTED = Path("attempted")


async def pay(payout):
    for _ in range(2):
        try:
            async with Client(SERVER) as tools:
                return await tools.call_tool("pay", payout)
        except Exception as error:
            print(f"lost the server: {error!r}", file=sys.stderr)
    return None


if not ATTEMPTED.exists():
    ATTEMPTED.touch()
    key = {"key": "invoice-88"} if sys.argv[1] == "repaired" else {}
    asyncio.run(pay({"vendor": "v-31", "cents": 48000, **key}))
print(json.dumps({"attempted": "v-31"}))
