"""Quote a price with a rate that drifts a little from one moment to the next."""

import os
import random
import time
from typing import TypedDict

import requests
from langgraph.graph import START, StateGraph


class Quote(TypedDict, total=False):
    request: str
    euros: int
    dollars: float


def price(state):
    return {"dollars": state["euros"] * random.uniform(1.080, 1.081)}


def publish(state):
    body = {"dollars": state["dollars"], "cpu": time.process_time()}
    requests.put(f"{os.environ['SHOP_URL']}/quotes/{state['request']}", json=body)


def price_and_publish(state):
    publish(state | (priced := price(state)))
    return priced


faulty = StateGraph(Quote).add_node(price_and_publish).add_edge(START, "price_and_publish")
repaired = StateGraph(Quote).add_sequence([price, publish]).add_edge(START, "price")
