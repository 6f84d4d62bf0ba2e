"""The tools of a returns desk, for each agent SDK. The scenario's model decides what is called."""

import json
import os
import time
import urllib.request
from pathlib import Path

REQUEST = "Two lamps came back broken."
SAVED = Path("saved.json")


def post(path, body, key=None):
    headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
    request = urllib.request.Request(os.environ["API"] + path, json.dumps(body).encode(), headers)
    urllib.request.urlopen(request).close()


def store(text):
    Path("saved.part").write_text(text)
    Path("saved.part").replace(SAVED)


def restock(item: str) -> str:
    """Put an item back."""
    time.sleep(0.05 * (item == "first"))  # So it ends after a call that was made later.
    post("/stock", {"item": item}, None if "KEYS" in os.environ else f"stock-{item}")
    return "restocked"


def refund(cents: int) -> str:
    """Pay money back."""
    post("/refunds", {"cents": cents}, "refund")
    return "refunded"


def notify(text: str) -> str:
    """Tell the buyer."""
    raise RuntimeError("only its stub may run")


def escalate() -> str:
    """Call a person."""
    return "escalated"
