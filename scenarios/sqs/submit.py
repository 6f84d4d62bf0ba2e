"""Hand an order in."""

import json

import boto3

queue = boto3.resource("sqs").get_queue_by_name(QueueName="orders")
queue.send_message(MessageBody=json.dumps({"order": "A-1042", "cents": 12900}))
