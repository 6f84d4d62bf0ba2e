"""The same job for every framework: price an order, charge it, and ship it."""

import json
import os
import urllib.request
from pathlib import Path

ORDER = "A-7"
HAS_KEYS = os.environ.get("KEYS") != "no"


def _send(url, body, headers=()):
    headers = {"Content-Type": "application/json", **dict(headers)}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)


def _ask(text):
    body = {"model": "any", "messages": [{"role": "user", "content": text}]}
    reply = _send(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    return reply["choices"][0]["message"]["content"]


def price(_):
    return _ask(f"Note the price of {ORDER}")


def charge(note):
    cents = int(_ask(f"Give the cents for <{note}>"))
    key = {"Idempotency-Key": f"charge-{ORDER}"} if HAS_KEYS else {}
    return _send(os.environ["API"] + "/charges", {"cents": cents}, key)["id"]


def ship(charge_id):
    key = {"Idempotency-Key": f"ship-{ORDER}"}
    return _send(os.environ["API"] + "/shipments", {"charge": charge_id}, key)["id"]


STEPS = (price, charge, ship)


def load(default):
    return json.loads(Path("saved.json").read_text()) if Path("saved.json").exists() else default


def store(value):
    Path("saved.part").write_text(json.dumps(value, default=str))
    Path("saved.part").replace("saved.json")


def report(shipment):
    print(json.dumps({"shipment": shipment}))


def as_a_tool(work, results):
    """Does a step for an agent. `results` are what its tools have said so far."""
    return f"{work.__name__} gave {work(given_by(results))}"


def given_by(results):
    return results[-1].partition(" gave ")[2] if results else None
