"""A real FastAPI application under uvicorn."""

import json

from drilling import write_project
from serving import serve


def with_shop_database(project):
    scenario = json.loads((project / "scenario.yaml").read_text())
    scenario["services"]["shop"] = {"kind": "sqlite", "path": "shop.db", "schema": "schema.sql"}
    schema = "CREATE TABLE bookings (guest)"
    write_project(project, scenario_yaml=json.dumps(scenario), schema_sql=schema)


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


def test_a_row_between_the_graph_and_the_reply_is_written_twice(project, drill):
    routes = """
        @app.post("/run")
        def run():
            result = finish("job")
            with sqlite3.connect("shop.db") as db:
                db.execute("INSERT INTO bookings VALUES ('guest')")
            return result
    """
    serve(project, routes, start={"path": "/run"})
    with_shop_database(project)
    done = drill("--kill", "applied:-:target:POST:/run", command="replay")
    assert done.found() == [("duplicate-effect", "outside-graph")]
    assert "when the server had handled POST /run, and its reply was lost" in done.output


def test_rows_that_trickle_in_after_the_reply_are_waited_for(project, trial):
    routes = """
        def book(left):
            with sqlite3.connect("shop.db") as db:
                db.execute("INSERT INTO bookings VALUES (?)", [left])
            if left:
                threading.Timer(0.05, book, [left - 1]).start()
        @app.post("/run")
        def run():
            finish("job")
            book(11)
    """
    serve(project, routes, start={"path": "/run"})
    with_shop_database(project)
    assert trial("start:run").results["baseline_effects"] == 13


def test_with_no_outcome_the_reply_to_the_start_is_compared(project, trial):
    routes = """
        @app.post("/run")
        def run():
            was_new = not saver.get_tuple(thread("job"))
            finish("job")
            return {"total": 5 * was_new}
    """
    serve(project, routes, start={"path": "/run"})
    done = trial("saved:charge")
    assert [kind for kind, _ in done.found()] == ["outcome-diverged"]


def test_each_pause_gets_one_approval_and_a_lost_one_is_pointed_out(project, drill):
    routes = """
        from langgraph.types import Command, interrupt
        def ask(state):
            return {"answers": [interrupt("first?"), interrupt("second?")]}
        graph = StateGraph(dict).add_node(ask).add_edge(START, "ask").compile(saver)
        @app.post("/run")
        def run():
            post_once = {"Idempotency-Key": "k"}
            urllib.request.urlopen(urllib.request.Request(os.environ["API"], b"{}", post_once))
            finish("job")
        @app.post("/approve", status_code=202)
        def approve():
            threading.Timer(0.1, graph.invoke, [Command(resume="yes"), thread("job")]).start()
        @app.get("/job")
        def look():
            done = "answers" in graph.get_state(thread("job")).values
            return {"status": "done" if done else "waiting", "request": str(uuid.uuid4())}
    """
    approval = {"when": {"status": "waiting"}, "path": "/approve"}
    outcome = {"path": "/job", "until": {"status": "done"}}
    serve(project, routes, start={"path": "/run"}, approvals=[approval], outcome=outcome)
    done = drill("--kill", "start:run#2", command="replay")

    assert (done.status, done.history("baseline-1")["lives"][0]["approvals"]) == (0, 2)
    assert "asked again for an approval that it had accepted" in done.output


def test_no_kill_lands_in_the_setup_and_no_token_is_stored(project, trial, tmp_path):
    routes = """
        from fastapi import Request
        @app.post("/login")
        def login():
            post("/logins")
            print(grant := f"opaque{uuid.uuid4().hex}", flush=True)
            return {"grant": grant}
        @app.post("/run")
        def run(request: Request):
            assert request.headers["Authorization"].startswith("Bearer opaque")
            return finish("job")
    """
    setup = {"path": "/login", "capture": {"grant": "grant"}}
    headers = {"Authorization": "Bearer ${grant}"}
    serve(project, routes, setup=setup, headers=headers, start={"path": "/run"})
    done = trial("saved:charge")

    assert (done.status, done.results["baseline_effects"]) == (0, 2)
    life = done.history("baseline-1")["lives"][0]
    assert "redacted" in life["stdout"]
    assert "opaque" not in json.dumps(life)
    assert [each for each in life["points"] if "login" in each] == []
