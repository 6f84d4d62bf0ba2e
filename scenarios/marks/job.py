"""Charge and ship an order with no framework: a file says which steps are done."""

import os
import sys
from pathlib import Path

import requests

from drillkit.marks import step

ORDER = "A-1042"


def post(path):
    headers = {"Idempotency-Key": path + ORDER}
    reply = requests.post(os.environ["SHOP_URL"] + path, json={"order": ORDER}, headers=headers)
    reply.raise_for_status()
    return reply.json()["id"]


for name in ("charge", "shipment"):
    if not (done := Path(f"{name}.done")).exists():
        if sys.argv[1] == "faulty":
            done.touch()
        with step(name):
            post(f"/{name}s")
        done.touch()
