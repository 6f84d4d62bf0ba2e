"""Charge the orders that have come since the last run, and keep a note of the one in hand."""

import json
import os
import sys
from pathlib import Path

import boto3
import requests

URL, IN_HAND = os.environ["BANK_URL"] + "/charges", Path("in-hand")
queue = boto3.resource("sqs").get_queue_by_name(QueueName="orders")

while messages := queue.receive_messages(WaitTimeSeconds=20):
    order = json.loads(messages[0].body)
    # The faulty one expects a message twice only after a crash.
    may_be_done = IN_HAND.exists() or sys.argv[1] == "repaired"
    IN_HAND.touch()
    if not (may_be_done and requests.get(URL, params={"order": order["order"]}).json()):
        requests.post(URL, json=order).raise_for_status()
    messages[0].delete()
    IN_HAND.unlink()
IN_HAND.unlink(missing_ok=True)
