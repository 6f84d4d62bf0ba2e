"""Refund an order, and tell the customer."""

import json
import os
from urllib.request import Request, urlopen


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = Request(os.environ["API_URL"] + path, json.dumps(body).encode(), headers)
    with urlopen(request) as reply:
        return json.load(reply)["id"]


def refund(order, cents):
    refunded = post("/refunds", {"order": order, "cents": cents}, f"refund-{order}")
    post("/emails", {"refund": refunded}, f"email-{order}")
