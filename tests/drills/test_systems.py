"""Several real processes, of which a kill strikes one."""

import asyncio
import json
import re

import pytest
from drilling import write_project
from recording import record
from systems import write_system

from drillkit.records.history import Ending
from drillkit.trial.system.member import Member

CHARGED = "applied:worker/bill:bank:POST:/charges"
ASKING = {
    "api": {
        "command": "python api.py",
        "server": {
            "start": [{"path": "/a"}],
            "outcome": {"path": "/", "until": {"a": "done"}},
        },
    },
    "worker": {"command": "python worker.py"},
}


def test_one_process_is_killed_and_started_again_while_the_others_live(project, runtime):
    write_system(project, url="'http://api:8000'")
    baseline, killed = record(project, (), (CHARGED,), runtime=runtime)

    assert baseline.last.result == killed.last.result == {"a": "done", "b": "done"}
    assert [x.name for x in baseline.last.tasks] == ["worker/bill", "worker/bill#2"]
    assert [(x.ending, x.killed) for x in killed.lives] == [
        (Ending.KILLED, "worker"),
        (Ending.EXITED, None),
    ]
    assert killed.warm
    assert [(x.life, x.process, x.disposition) for x in killed.attempts] == [
        (0, "worker", "applied"),
        (1, "worker", "replayed"),
        (1, "worker", "applied"),
    ]


def test_a_job_that_never_comes_back_is_lost_although_its_client_still_waits(project, trial):
    write_system(project, recovers=False, timeout=5)
    assert [kind for kind, _ in trial("before:worker/bill").found()] == ["lost-effect"]


def test_drillkit_plays_the_client_of_one_process_while_another_is_killed(project, trial):
    write_system(project, keyed=False, processes=ASKING, client=None)
    assert trial(CHARGED).found() == [("duplicate-effect", "no-key")]


def test_a_server_is_killed_with_its_reply_while_the_worker_goes_on(project):
    write_system(project, processes=ASKING, client=None)
    _, killed = record(project, (), ("applied:api/-:target:POST:/a",))
    assert [life.killed for life in killed.lives] == ["api", None]
    assert (killed.last.result, len(killed.effects)) == ({"a": "done"}, 1)


def test_of_two_replicas_only_the_one_at_the_point_dies(project):
    processes = ASKING | {"worker": {"command": "python worker.py", "replicas": 2}}
    write_system(project, processes=processes, client=None)
    _, killed = record(project, (), ("before:worker/bill",))
    assert [life.ending for life in killed.lives] == [Ending.KILLED, Ending.EXITED]
    assert (killed.last.result, len(killed.effects)) == ({"a": "done"}, 1)


def test_a_process_that_fails_with_no_kill_is_named_with_its_output(project, drill):
    write_system(project)
    write_project(project, worker_py="raise SystemExit('no broker')")
    done = drill()
    assert (done.status, done.codes()) == (3, {"baseline-failed"})
    (doubt,) = done.results["doubts"]
    assert "lost its process worker, which exited with status 1" in doubt["message"]
    assert doubt["detail"] == "no broker"


@pytest.mark.parametrize("fault", ["sigterm", "lost-reply"])
def test_a_fault_strikes_one_process(project, fault):
    write_system(project)
    _, struck = record(project, (), (f"{CHARGED}+{fault}",))
    assert (struck.lives[0].killed, struck.kills_landed) == ("worker", 1)
    assert (struck.last.result, len(struck.effects)) == ({"a": "done", "b": "done"}, 2)


TWO_STEPS = """
    import os, time
    from drillkit.marks import step
    os.makedirs(f"seen/{os.getpid()}")
    while len(os.listdir("seen")) < 2:
        time.sleep(0.01)
    if os.fork():
        os.wait()
    else:
        with step("work"):
            pass
"""


def test_a_fault_lets_go_of_a_second_replica_that_comes_to_its_point(project):
    target = {"command": "python worker.py", "replicas": 2, "quiet": 0.3}
    write_project(project, scenario_yaml=json.dumps({"target": target}), worker_py=TWO_STEPS)
    (struck,) = record(project, ("before:work+child",))
    assert ([life.ending for life in struck.lives], struck.kills_landed) == ([Ending.EXITED], 1)


def test_a_kill_by_the_clock_strikes_its_own_process_or_none(project):
    waits = {"command": "python -c 'import time; time.sleep(600)'"}
    processes = {"first": waits, "second": waits, "never": waits | {"after": "brief"}}
    processes["brief"] = {"command": "python -c pass"}
    write_system(project, processes=processes, client=None, env=None)
    struck, missed = record(project, ("inside:second/-:0%",), ("inside:never/-:0%",))
    assert [life.killed for life in struck.lives] == ["second", None]
    assert [(life.ending, life.killed) for life in missed.lives] == [(Ending.EXITED, None)]


def test_a_process_that_fails_over_anothers_fault_is_started_again(project):
    front = """
        from http.server import BaseHTTPRequestHandler, HTTPServer
        from common import *
        class Api(BaseHTTPRequestHandler):
            def do_GET(self):
                send(os.environ["BANK"] + "/charges", {}, "once")
                self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n{}")
        HTTPServer(("", 8000), Api).serve_forever()
    """
    worker = """
        from common import *
        while not sql("SELECT * FROM jobs"):
            time.sleep(0.02)
        send(os.environ["API"])
        sql("DELETE FROM jobs")
    """
    client = """
        from common import *
        sql("INSERT INTO jobs VALUES ('a', 'new')")
        while sql("SELECT * FROM jobs"):
            time.sleep(0.02)
        print('{"is_done": true}')
    """
    write_project(write_system(project), api_py=front, worker_py=worker, client_py=client)
    (struck,) = record(project, ("applied:api/-:bank:POST:/charges+lost-reply",))
    assert (struck.kills_landed, struck.last.result) == (1, {"is_done": True})


def test_a_process_that_is_slow_to_start_is_not_taken_for_idle(project, monkeypatch):
    run = Member._run

    async def as_a_slow_engine_would(member, running):
        await asyncio.sleep(1.5)
        return await run(member, running)

    monkeypatch.setattr(Member, "_run", as_a_slow_engine_would)
    processes = {"worker": {"command": "python -c 'print({})'"}}
    write_system(project, processes=processes, client=None, env=None, quiet=0.5)
    assert record(project, ())[0].last.result == {"worker": {}}


def test_the_outcome_is_both_the_clients_and_the_servers(project):
    write_system(project, processes=ASKING)
    (baseline,) = record(project, ())
    done = {"a": "done", "b": "done"}
    assert baseline.last.result == {"client": done, "server": done}


def test_a_swap_of_model_and_variables_reaches_the_restarted_worker(project, drill):
    worker = ASKING["worker"] | {"env": {"UNIT": "cents"}}
    swap = {"from": "old", "to": "new", "env": {"UNIT": "euros"}}
    models = {x: {"script": [{"when": "price", "say": x}]} for x in ("old", "new")}
    more = {"swap": swap, "models": models}
    write_system(project, processes=ASKING | {"worker": worker}, client=None, more=more)
    asks = """
    asked = {"model": "any", "messages": [{"role": "user", "content": "price"}]}
    reply = send(os.environ["OPENAI_BASE_URL"] + "/chat/completions", asked)
    charge = {"by": reply["choices"][0]["message"]["content"], "unit": os.environ["UNIT"]}
    send(os.environ["BANK"] + "/charges", charge)"""
    text = re.sub(r"\n +send\(.*", lambda _: asks, (project / "worker.py").read_text())
    write_project(project, worker_py=text)
    outside_any_step = "step:worker/-:jobs.db"
    kills = "--kill", CHARGED, "--kill", outside_any_step
    done = drill(*kills, "--swap", "--show-output", command="replay")

    assert (done.status, done.results["findings"][0]["kind"]) == (1, "duplicate-effect")
    (swapped,) = [each for each in done.results["trials"] if each["swap"]]
    assert swapped["kills_landed"] == 2
    assert [each["content"] for each in done.history(swapped["name"])["attempts"]] == [
        {"by": "old", "unit": "cents"},
        {"by": "new", "unit": "euros"},
    ]
    assert re.search(r'api.*"POST /a HTTP', done.output)


PAYS = """
    import json, os, subprocess, sys, urllib.request
    if sys.argv[1:]:
        urllib.request.urlopen(os.environ["BANK"] + "/payouts", b"{}")
    else:
        tries = next(n for n in (1, 2) if not subprocess.call([sys.executable, __file__, "pay"]))
        print(json.dumps({"tries": tries}))
"""


def test_a_child_is_killed_under_a_parent_that_tries_again(project, runtime):
    scenario = {
        "target": {"command": "python pays.py", "env": {"BANK": "${bank.url}"}},
        "services": {"bank": {"kind": "http"}},
    }
    write_project(project, scenario_yaml=json.dumps(scenario), pays_py=PAYS)
    point = "applied:-:bank:POST:/payouts"
    kills = (), (f"{point}+child",), ("received:-:bank:POST:/payouts+child",)
    for cold in (False, True)[: 1 + (runtime == "docker")]:
        baseline, late, early = record(project, *kills, runtime=runtime, cold=cold)
        assert point in baseline.last.in_children
        assert [(len(x.lives), x.last.result) for x in (late, early)] == [(1, {"tries": 2})] * 2
        assert [len(each.effects) for each in (baseline, late, early)] == [1, 2, 1]
