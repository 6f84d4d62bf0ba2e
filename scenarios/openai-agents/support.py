"""A triage agent hands a return to billing. A session keeps the items, but not whose turn it is."""

import asyncio
import json
import os
import sys
import urllib.request

from agents import Agent, Runner, SQLiteSession, function_tool

TICKET = "T-88"


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    url = os.environ["SHOP_URL"] + path
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).close()


@function_tool
def refund(order: str, cents: int) -> str:
    """Pay money back to the customer."""
    post("/refunds", {"order": order, "cents": cents}, f"refund-{TICKET}-{order}")
    return "The refund was paid."


billing = Agent(name="billing", instructions="Refund broken goods.", tools=[refund])
triage = Agent(name="triage", instructions="Pass new requests on.", handoffs=[billing])


def whose_turn(items):
    if sys.argv[1] == "faulty":
        return triage
    return billing if any(x.get("name") == "transfer_to_billing" for x in items) else triage


async def main():
    session = SQLiteSession(TICKET, "sessions.db")
    items = await session.get_items()
    if not items or items[-1].get("role") != "assistant":
        request = [] if items else "The lamp of order A-1042 came back broken."
        await Runner.run(whose_turn(items), request, session=session)


asyncio.run(main())
