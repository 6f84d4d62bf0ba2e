"""Charge and ship an order with a CrewAI Flow that persists its state."""

import json
import os
import sys

import requests
from crewai.flow.flow import Flow, listen, start
from crewai.flow.persistence import SQLiteFlowPersistence, persist

ORDER = "A-1042"
SKIPS_WHAT_IS_DONE = sys.argv[1] == "repaired"


def post(path):
    headers = {"Idempotency-Key": path + ORDER}
    reply = requests.post(os.environ["SHOP_URL"] + path, json={"order": ORDER}, headers=headers)
    reply.raise_for_status()
    return reply.json()["id"]


@persist(SQLiteFlowPersistence("flow.db"))
class Order(Flow):
    """On a resume the state comes back, and yet every method runs again."""

    def once(self, name):
        made = self.state.setdefault("made", [])
        if not (SKIPS_WHAT_IS_DONE and name in dict(made)):
            made.append([name, post(f"/{name}s")])

    @start()
    def charge(self):
        self.once("charge")

    @listen(charge)
    def ship(self):
        self.once("shipment")
        return self.state["made"]


print(json.dumps(Order().kickoff(inputs={"id": ORDER})))
