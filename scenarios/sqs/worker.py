"""Charge each order that comes through a queue."""

import json
import os
import sys

import boto3
import requests

queue = boto3.resource("sqs").get_queue_by_name(QueueName="orders")


def charge(order):
    key = {"Idempotency-Key": order["order"]}
    requests.post(os.environ["BANK_URL"] + "/charges", json=order, headers=key).raise_for_status()


while True:
    for message in queue.receive_messages(WaitTimeSeconds=20):
        if sys.argv[1] == "faulty":
            message.delete()
            charge(json.loads(message.body))
        else:
            charge(json.loads(message.body))
            message.delete()
