"""Charge and ship an order with a DBOS workflow."""

import json
import os
import sys
import uuid

import requests
from dbos import DBOS, SetWorkflowID

ORDER = "A-1042"
DBOS(config={"name": "orders", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})


def post(path, key):
    headers = {"Idempotency-Key": key} if key else {}
    reply = requests.post(os.environ["SHOP_URL"] + path, json={"order": ORDER}, headers=headers)
    reply.raise_for_status()
    return reply.json()["id"]


def faulty():
    return str(uuid.uuid4())


def repaired():
    return f"{DBOS.workflow_id}-{DBOS.step_id}"


new_key = {"faulty": faulty, "repaired": repaired}[sys.argv[1]]


@DBOS.step()
def charge():
    return post("/charges", new_key())


@DBOS.step()
def ship():
    return post("/shipments", repaired())


@DBOS.workflow()
def fulfil():
    return {"charge": charge(), "shipment": ship()}


DBOS.launch()
with SetWorkflowID(ORDER):
    print(json.dumps(fulfil()))
DBOS.destroy()
