"""Faults beside SIGKILL. test_examples.py has a failing and a surviving pipeline for each."""

import json
import shlex

import pytest
from drilling import (
    AT_THE_CHARGE,
    EXAMPLES,
    UNKEYED,
    drillkit,
    one_node,
    with_one_hash_seed,
    write_project,
)
from serving import serve

from drillkit.common.errors import SetupError
from drillkit.records.points import Point
from drillkit.scenario.load import load_project

RECEIVED = AT_THE_CHARGE.replace("applied", "received")
LOCK = "import fcntl; lock = open('lock', 'w'); fcntl.flock(lock, fcntl.LOCK_EX)"


def replay(trial, point, **options):
    done = trial(point, **options)
    return done, done.history("trial-1")


def endings(history):
    return [(life["ending"], life["exit_status"]) for life in history["lives"]]


def test_sigkill_follows_when_the_grace_period_ends(trial, project, runtime):
    handler = """
        import signal, time
        signal.signal(signal.SIGTERM, lambda *_: (print("busy", flush=True), time.sleep(600)))
    """
    one_node(project, preamble=handler, faults={"sigterm": {"grace": "1s"}})
    done, history = replay(trial, "before:work+sigterm", runtime=runtime)
    assert (done.status, endings(history)) == (0, [("killed", -9), ("exited", 0)])
    assert history["lives"][0]["stdout"] == "busy\n"


def test_a_zombies_request_is_applied_after_the_second_life(trial, project, runtime):
    one_node(project)
    done, history = replay(trial, f"{RECEIVED}+zombie", runtime=runtime)
    writes = [(x["life"], x["task"], x["disposition"]) for x in history["attempts"] if x["key"]]
    assert (done.status, writes) == (0, [(1, "work", "applied"), (0, "work", "replayed")])


def test_all_of_a_zombie_stands_still(trial, project, runtime):
    heartbeat = """
        import pathlib, threading, time
        beats = pathlib.Path("beats")
        def beat():
            while time.sleep(0.01) or beats.write_text(str(time.time())):
                pass
        if beats.exists():
            before = beats.stat().st_mtime_ns
            time.sleep(0.2)
            assert beats.stat().st_mtime_ns == before
        else:
            beats.touch()
            threading.Thread(target=beat, daemon=True).start()
    """
    one_node(project, preamble=heartbeat)
    _, history = replay(trial, "before:work+zombie", runtime=runtime)
    assert endings(history) == [("exited", 0)] * 3


@pytest.mark.parametrize("manner", ["", " | fcntl.LOCK_NB"], ids=["waits", "gives up"])
def test_a_lock_on_the_job_survives_rivals(drill, project, manner):
    node = """
        if not json.load(urllib.request.urlopen(os.environ["API"] + "/charges")):
            post("/charges", {"cents": 5})
    """
    api = {"kind": "http", "routes": [{"path": "/charges", "remember": True}]}
    faults = ["twins", {"zombie": {"freeze": "1s"}}]
    lock = LOCK.replace("LOCK_EX", "LOCK_EX" + manner)
    one_node(project, node, preamble=lock, services={"api": api}, faults=faults)
    done = drill("--kills", 2)
    assert done.status == 0
    assert {each["fault"] for each in done.results["trials"]} == {None, "twins", "zombie"}


def test_twins_parked_on_an_approval_both_act_on_it(tmp_path, runtime):
    options = ["--runtime", runtime, "--kill", "waiting:pay+twins"]
    done = drillkit("replay", EXAMPLES / "fault-twins/faulty.yaml", *options, out=tmp_path)
    assert done.found() == [("duplicate-effect", "twins")]
    (finding,) = done.results["findings"]
    assert shlex.split(finding["replay"])[-2:] == options[-2:]
    first, second = (life["spans"] for life in finding["evidence"]["lives"][1:3])
    assert first[0]["start"] < second[0]["start"] < first[-1]["end"]
    assert "Second twin" in (tmp_path / "report.html").read_text()


def test_rivals_that_pin_their_hash_seed(drill, project):
    one_node(project, target={"env": {"PYTHONHASHSEED": "0"}}, faults=["zombie", "twins"])
    assert drill("--kills", 1).status == 0


@pytest.mark.quick
def test_a_process_that_fails_of_a_lost_reply_is_resumed(trial, project):
    one_node(project)
    done, history = replay(trial, f"{AT_THE_CHARGE}+lost-reply")
    assert (done.status, endings(history)) == (0, [("exited", 1), ("exited", 0)])
    assert "RemoteDisconnected" in history["lives"][0]["stderr"]


def test_a_mail_that_is_sent_again_after_a_lost_reply(trial, project):
    node = """
        import smtplib, tenacity
        @tenacity.retry(stop=tenacity.stop_after_attempt(2))
        def send():
            mail = smtplib.SMTP(os.environ["HOST"], int(os.environ["PORT"]), "shop.test")
            mail.sendmail("a@shop.test", "b@shop.test", "Subject: Paid\\n\\nThanks")
        send()
    """
    env = {"API": "", "HOST": "${mail.host}", "PORT": "${mail.port}"}
    one_node(project, node, target={"env": env}, services={"mail": {"kind": "smtp"}})
    done, history = replay(trial, "applied:work:mail:MAIL+lost-reply")
    assert (done.found(), len(history["lives"])) == ([("duplicate-effect", "lost-reply")], 1)


def test_a_commit_whose_reply_is_lost(images, trial, project):
    faulty = with_one_hash_seed(EXAMPLES / "postgres", project) / "faulty.yaml"
    done = trial("applied:ship:db:COMMIT:/stock+lost-reply", of=faulty)
    assert ("duplicate-effect", "lost-reply") in done.found()
    assert "OperationalError" in done.history("trial-1")["lives"][0]["stderr"]


def test_a_commit_that_is_retried_through_a_restart_of_postgres(images, trial, project):
    node = """
        import psycopg, tenacity
        @tenacity.retry(wait=tenacity.wait_fixed(0.01))
        def book():
            with psycopg.connect(os.environ["API"]) as db:
                db.execute("INSERT INTO entries VALUES (5)")
        book()
    """
    db = {"kind": "postgres", "image": "drillkit-postgres", "schema": "schema.sql"}
    one_node(project, node, target={"env": {"API": "${db.url}"}}, services={"db": db})
    write_project(project, schema_sql="CREATE TABLE entries (cents integer)")
    done, history = replay(trial, "applied:work:db:COMMIT:/entries+postgres-restart")
    assert done.found() == [("duplicate-effect", "postgres-restart")]
    assert endings(history) == [("exited", 0)]


def test_a_server_in_a_rolling_deploy(drill, project):
    routes = """
        @app.post("/run")
        def run():
            return finish("job")
    """
    serve(project, routes, start={"path": "/run"})
    scenario = json.loads((project / "scenario.yaml").read_text())
    write_project(
        project, scenario_yaml=json.dumps(scenario | {"faults": ["sigterm", "lost-reply"]})
    )
    done = drill("--kills", 3)
    assert done.status == 0
    assert {each["fault"] for each in done.results["trials"]} == {None, "sigterm", "lost-reply"}


def test_damage_that_a_plain_kill_does_is_not_blamed_on_a_fault(drill, project):
    one_node(project, UNKEYED, faults="lost-reply")
    done = drill("--kills", 1)
    assert done.found() == [("duplicate-effect", "no-key")]
    assert "lost-reply was not tried at 1 point" in done.output


def test_a_fault_with_no_point_is_inconclusive(drill, project):
    one_node(project, "return {}", services={}, target={"env": {"API": ""}}, faults="lost-reply")
    done = drill("--kills", 1)
    assert (done.status, done.codes()) == (3, {"fault-untested"})


def test_it_is_named_beside_a_finding_too_which_a_gate_may_waive(drill, project):
    keys = {"services": {}, "target": {"env": {"API": ""}}, "faults": "lost-reply"}
    one_node(project, "return {}", preamble="open('started', 'x')", **keys)
    done = drill("--kills", 1)
    assert (done.status, done.codes()) == (1, {"fault-untested"})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("faults: [postgres-restart]", "2: faults.postgres-restart: postgres-restart needs a serv"),
        (
            "faults: postgres-restart\nservices: {db: {kind: postgres, server_env: DB}}",
            "only a server that drillkit started",
        ),
        ("faults: [zombi]", "did you mean 'zombie'"),
        ("faults: {sigterm: {grase: 3}}", "did you mean 'grace'"),
        ("faults: {twins: {count: 3}}", "unknown key 'count'"),
        ("faults: [[twins]]", "expected keys and values"),
    ],
)
@pytest.mark.quick
def test_a_fault_that_cannot_be_delivered_is_refused(project, text, words):
    write_project(project, scenario_yaml=f"target: {{command: python x.py}}\n{text}")
    with pytest.raises(SetupError, match=words):
        load_project(project)


@pytest.mark.parametrize(
    ("example", "kills", "words"),
    [
        ("server", ["before:charge+zombie"], "two lives at once"),
        ("sqlite", ["before:book+lost-reply"], "cannot strike at before:book"),
        ("sqlite", ["before:book+twins", "before:book"], "no other --kill"),
        ("sqlite", ["before:book+flood"], "the faults are"),
    ],
)
def test_so_is_its_replay(tmp_path, example, kills, words):
    options = [word for each in kills for word in ("--kill", each)]
    done = drillkit("replay", EXAMPLES / example / "faulty.yaml", *options, out=tmp_path)
    assert done.status == 2
    assert words in done.output


@pytest.mark.parametrize(
    "text", ["[twins, sigterm]", "{twins: , sigterm: {}}", "[twins, sigterm: {grace: 10}]"]
)
@pytest.mark.quick
def test_the_ways_to_name_faults(project, text):
    write_project(project, scenario_yaml=f"target: {{command: python x.py}}\nfaults: {text}")
    faults = load_project(project).scenario.faults
    assert (sorted(faults), faults["sigterm"].grace) == (["sigterm", "twins"], 10)


@pytest.mark.parametrize("name", ["before:a+zombie", "inside:a/b#2:7%", f"{RECEIVED}+new-host"])
@pytest.mark.quick
def test_a_faults_point_keeps_its_name(name):
    point = Point.parse(name)
    assert (point.name, bool(point.fault), point.anchor.fault) == (name, True, None)
