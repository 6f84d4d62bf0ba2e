"""Reimburse the day's expense claims, each on its own thread."""

import json
import os

import requests
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task

API_URL = os.environ["API_URL"]
CLAIMS = [
    {"claim": "E-71", "employee": "ana", "receipts": [1840, 620]},
    {"claim": "E-72", "employee": "bo", "receipts": [9900]},
]


def post(path, body, key):
    reply = requests.post(API_URL + path, json=body, headers={"Idempotency-Key": key}, timeout=10)
    reply.raise_for_status()
    return reply.json()["id"]


@task
def pay_employee(claim, employee, cents):
    return post("/reimbursements", {"employee": employee, "cents": cents}, f"{claim}-pay")


@task
def book_expense(claim, payment):
    return post("/journal", {"claim": claim, "payment": payment}, f"{claim}-book")


def settle(request):
    cents = sum(request["receipts"])
    payment = pay_employee(request["claim"], request["employee"], cents).result()
    entry = book_expense(request["claim"], payment).result()
    return {"cents": cents, "payment": payment, "entry": entry}


def main():
    results = {}
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        workflow = entrypoint(checkpointer=saver)(settle)
        for claim in CLAIMS:
            config = {"configurable": {"thread_id": claim["claim"]}}
            start = None if saver.get_tuple(config) else claim
            results[claim["claim"]] = workflow.invoke(start, config, durability="sync")
    print(json.dumps(results, sort_keys=True))


if __name__ == "__main__":
    main()
