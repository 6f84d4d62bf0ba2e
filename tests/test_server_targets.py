"""A real FastAPI application under uvicorn."""

import json
import textwrap

from drilling import write_project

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
    target = {"command": command, "server": server, "env": {"API": "${api.url}"}}
    services = {"api": {"kind": "http", "idempotency": "stripe"}}
    scenario = {"target": target | {"timeout": timeout}, "services": services}
    write_project(project, app_py=APP + textwrap.dedent(routes), scenario_yaml=json.dumps(scenario))


def test_a_retried_request_that_starts_a_new_thread_fails(project, drill):
    routes = """
        @app.post("/run")
        def run():
            return finish(str(uuid.uuid4()))
    """
    serve(project, routes, start={"path": "/run"})
    assert drill("--fail-fast").found() == [("outcome-diverged", "new-thread")]


def test_a_job_that_the_server_names_is_recovered_by_that_name(project, drill):
    routes = """
        @app.post("/jobs")
        def create():
            return {"id": str(uuid.uuid4())}
        @app.post("/jobs/{job}/run", status_code=202)
        def run(job: str):
            threading.Thread(target=finish, args=[job]).start()
        @app.get("/jobs/{job}")
        def look(job: str):
            return graph.get_state(thread(job)).values
    """
    work = {"path": "/jobs/${reply.id}/run"}
    command = "python -m uvicorn app:app --host 0.0.0.0 --port ${target.port}"
    start = [{"path": "/jobs"}, work]
    serve(project, routes, command, start=start, recover=work, outcome="/jobs/${reply.id}")
    done = drill("--jobs", 2)

    assert (done.status, done.results["warm"]) == (0, True)
    assert len(done.history("baseline-1")["lives"][0]["result"]["log"]) == 1


def test_a_background_job_that_nothing_takes_up_again_fails(project, drill):
    routes = """
        @app.post("/run", status_code=202)
        def run():
            threading.Timer(0.1, finish, ["job"]).start()
    """
    serve(project, routes, start={"path": "/run"})
    assert ("lost-effect", "stopped-early") in drill().found()


def test_an_effect_after_the_graph_and_the_reply_is_seen(project, drill):
    routes = """
        @app.post("/run")
        def run():
            finish("job")
            threading.Timer(0.05, post, ["/receipts"]).start()
    """
    serve(project, routes, start={"path": "/run"}, recover={"path": "/run"})
    assert drill("--fail-fast").found() == [("duplicate-effect", "outside-graph")]


def test_a_server_that_refuses_its_start_says_how(project, drill):
    routes = """
        @app.post("/run")
        def run(cents: int): ...
    """
    serve(project, routes, start={"path": "/run"})
    done = drill()
    assert (done.status, done.codes()) == (3, {"baseline-failed"})
    assert "answered POST /run with 422" in done.output


def test_a_server_that_exits_at_once_does_not_pass(project, drill):
    serve(project, "os._exit(0)", start={"path": "/run"})
    done = drill()
    assert done.status == 3
    assert "status 0 while its client waited for the server to listen on port 8000" in done.output


def test_a_server_that_never_gets_ready_says_what_was_waited_for(project, drill):
    serve(project, "", timeout=8, ready="/health", start={"path": "/run"})
    done = drill()
    assert done.status == 3
    assert "to be ready; it answered GET /health with 404" in done.output
