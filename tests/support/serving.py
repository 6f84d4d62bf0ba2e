"""A project whose pipeline stands behind FastAPI."""

import json
import textwrap

from drilling import ONE_HASH_SEED, write_project

APP = """
import json, os, sqlite3, threading, urllib.request, uuid
from fastapi import FastAPI, HTTPException
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

def post(path):
    urllib.request.urlopen(os.environ["API"] + path, b"{}")

def charge(state):
    key = {"Idempotency-Key": "order-1"}
    request = urllib.request.Request(os.environ["API"] + "/charges", b"{}", key)
    return {"log": [*state["log"], json.load(urllib.request.urlopen(request))["id"]]}

saver = SqliteSaver(sqlite3.connect("checkpoints.db", check_same_thread=False))
graph = StateGraph(dict).add_node(charge).add_edge(START, "charge").compile(saver)
app = FastAPI()

def thread(job):
    return {"configurable": {"thread_id": job}}

def finish(job):
    start = None if saver.get_tuple(thread(job)) else {"log": []}
    return graph.invoke(start, thread(job), durability="sync")
"""


def serve(project, routes, command="uvicorn app:app", timeout=None, **server):
    target = {"command": command, "server": server, "env": {"API": "${api.url}"} | ONE_HASH_SEED}
    services = {"api": {"kind": "http", "idempotency": "stripe"}}
    scenario = {"target": target | {"timeout": timeout}, "services": services}
    write_project(project, app_py=APP + textwrap.dedent(routes), scenario_yaml=json.dumps(scenario))
