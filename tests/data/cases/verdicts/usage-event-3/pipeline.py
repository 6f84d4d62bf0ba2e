"""Give a hotel guest a signed voucher for a spoiled stay."""

import base64
import hmac
import json
import os
import uuid
from typing import TypedDict

import httpx
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

CONFIG = {"configurable": {"thread_id": "complaint-881"}}
INPUT = {"guest": "g-77", "complaint": 881}
client = httpx.Client(base_url=os.environ["API_URL"], timeout=10)
EUROS = {"basic": 10, "gold": 75}
tiers = {}


class State(TypedDict, total=False):
    guest: str
    complaint: int
    voucher: str
    delivered: bool


def send(path, payload, key):
    reply = client.post(path, json=payload, headers={"Idempotency-Key": key})
    return reply.raise_for_status().json()


def b64(raw):
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def look_up_tier(state):
    tiers[state["guest"]] = "gold"


def sign_voucher(state):
    claims = {"jti": str(uuid.uuid4()), "eur": EUROS[tiers.get(state["guest"], "basic")]}
    signed = b64(b'{"alg":"HS256","typ":"JWT"}') + "." + b64(json.dumps(claims).encode())
    signature = hmac.digest(b"demo-signing-key", signed.encode(), "sha256")
    return {"voucher": f"{signed}.{signature.hex()}"}


def add_to_wallet(state):
    send(
        f"/wallets/{state['guest']}/vouchers",
        {"token": state["voucher"]},
        f"v-{state['complaint']}",
    )
    return {"delivered": True}


builder = StateGraph(State)
builder.add_node(look_up_tier)
builder.add_node(sign_voucher)
builder.add_node(add_to_wallet)
builder.add_edge(START, "look_up_tier")
builder.add_edge("look_up_tier", "sign_voucher")
builder.add_edge("sign_voucher", "add_to_wallet")


def main():
    with SqliteSaver.from_conn_string("runs.sqlite") as saver:
        app = builder.compile(checkpointer=saver)
        final = app.invoke(None if saver.get_tuple(CONFIG) else INPUT, CONFIG, durability="sync")
    print(json.dumps(final))


if __name__ == "__main__":
    main()
