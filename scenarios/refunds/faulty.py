"""Refund a returned order: pay the customer back, restock the goods, and say so by mail."""

import json
import os
import smtplib
import urllib.request
import uuid
from email.message import EmailMessage
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

ORDER = "A-1042"
CONFIG = {"configurable": {"thread_id": f"return-{ORDER}"}}
RESTOCKING_FEE_CENTS = 500


class Return(TypedDict, total=False):
    order: str
    email: str
    cents: int
    refund: str
    status: str


def call(url, body=None, key=None):
    headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=10) as reply:
        return json.load(reply)


def assess_return(state):
    order = call(f"{os.environ['SHOP_URL']}/orders/{state['order']}")
    return {"email": order["email"], "cents": order["paid_cents"] - RESTOCKING_FEE_CENTS}


def issue_refund(state):
    # This key makes a retry of the request safe, but a new process makes a new key.
    key = str(uuid.uuid4())
    body = {"order": state["order"], "cents": state["cents"]}
    return {"refund": call(f"{os.environ['PAYMENTS_URL']}/refunds", body, key)["id"]}


def restock(state):
    body = {"order": state["order"], "refund": state["refund"]}
    call(f"{os.environ['SHOP_URL']}/returns", body, f"return-{state['order']}")
    return {"status": "restocked"}


def notify_customer(state):
    message = EmailMessage()
    message["From"] = "returns@shop.test"
    message["To"] = state["email"]
    message["Subject"] = f"Your refund for order {state['order']}"
    message.set_content(f"We sent you ${state['cents'] / 100:.2f}. Reference: {state['refund']}")
    with smtplib.SMTP(os.environ["SMTP_HOST"], int(os.environ["SMTP_PORT"]), "shop.test") as smtp:
        smtp.send_message(message)
    return {"status": "refunded"}


builder = StateGraph(Return)
builder.add_sequence([assess_return, issue_refund, restock, notify_customer])
builder.add_edge(START, "assess_return")

if __name__ == "__main__":
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        graph = builder.compile(checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else {"order": ORDER}
        print(json.dumps(graph.invoke(start, CONFIG, durability="sync")))
