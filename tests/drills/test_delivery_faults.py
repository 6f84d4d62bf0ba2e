"""Requests that land late, twice or in part, and the examples of S3 and SQS, a trial at a time."""

import json
import shutil

import pytest
from drilling import EXAMPLES, write_project
from recording import record
from systems import write_system

from drillkit.common.errors import SetupError
from drillkit.scenario.load import load_project

TAKEN = "applied:-:queue:TAKE:/orders"
TRANSFER = "received:-:books:POST:/transfers+late-commit"
PAYOUTS = "received:-:bank:POST:/payouts+partial-batch"
PAIRS = {
    "s3": ("applied:-:store:CopyObject:/archive/_/orders.csv", "duplicate-effect", "a new key"),
    "sqs": ("received:-:bank:POST:/charges", "lost-effect", "deleted the message before"),
    "fault-late-commit": (TRANSFER, "duplicate-effect", "still on its way"),
    "fault-partial-batch": (PAYOUTS, "duplicate-effect", "sent all of it again"),
    "fault-redelivery": (f"{TAKEN}+redelivery", "duplicate-effect", "came again"),
}


def changed(example, project, file, old, new):
    shutil.copytree(EXAMPLES / example, project, dirs_exist_ok=True)
    text = (project / file).read_text()
    assert old in text
    (project / file).write_text(text.replace(old, new))


def writes(history):
    return [x.disposition for x in history.attempts if not x.disposition.endswith("read")]


@pytest.mark.parametrize("example", PAIRS)
def test_example(example, trial):
    point, kind, why = PAIRS[example]
    (finding,) = trial(point, of=EXAMPLES / example / "faulty.yaml").results["findings"]
    assert finding["kind"] == kind
    assert why in finding["why"]
    repaired = trial(point, of=EXAMPLES / example / "repaired.yaml")
    assert [each["verdict"] for each in repaired.results["trials"]] == ["pass"]


def test_a_resume_that_ends_while_its_job_is_hidden(project, trial):
    changed("fault-redelivery", project, "repaired.yaml", "resumes_late: true", "region: us-east-2")
    (finding,) = trial(TAKEN, of=project / "repaired.yaml").results["findings"]
    assert (finding["kind"], finding["cause"]) == ("lost-effect", "never-claimed")
    assert "resumes_late" in finding["fix"]


def test_a_worker_that_lives_on_gets_its_job_again(runtime):
    point = f"{TAKEN}+redelivery"
    (struck,) = record(EXAMPLES / "sqs", (point,), file="repaired.yaml", runtime=runtime)
    charges = [each.disposition for each in struck.attempts if each.service == "bank"]
    assert (len(struck.lives), charges) == (1, ["applied", "replayed"])


def test_a_server_gets_its_request_again(project, trial):
    server = """
        import os, urllib.request
        from http.server import BaseHTTPRequestHandler, HTTPServer
        class Hooks(BaseHTTPRequestHandler):
            def do_POST(self):
                event = self.rfile.read(int(self.headers["Content-Length"]))
                urllib.request.urlopen(os.environ["BANK"] + "/refunds", event)
                self.send_response(204)
                self.end_headers()
        HTTPServer(("", 8000), Hooks).serve_forever()
    """
    start = [{"path": "/hooks", "json": {"event": "e-1"}}]
    target = {"command": "python s.py", "server": {"start": start}, "env": {"BANK": "${bank.url}"}}
    point = "applied:-:target:POST:/hooks+redelivery"
    for bank, found in (
        ({}, [("duplicate-effect", "redelivery")]),
        ({"idempotency_field": "event"}, []),
    ):
        scenario = {"target": target, "services": {"bank": {"kind": "http", **bank}}}
        write_project(project, s_py=server, scenario_yaml=json.dumps(scenario))
        done = trial(point)
        assert (done.found(), done.status) == (found, len(found))


def test_a_command_with_no_queue_has_nothing_to_get_twice(project):
    write_project(project, scenario_yaml="{target: {command: x}, faults: [redelivery]}")
    with pytest.raises(SetupError, match="redelivery needs a queue, or a server"):
        load_project(project / "scenario.yaml")


CALLERS = """
    import asyncio, json, smtplib, urllib.request
    import aiohttp, httpx
    errors = []

    async def with_httpx(url):
        async with httpx.AsyncClient(timeout=300) as client:
            await client.post(url)

    async def with_aiohttp(url):
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(300)) as client:
            await client.post(url)

    def mail(url):
        smtplib.SMTP("mail.test", timeout=300).sendmail("a@x.test", "b@x.test", "Subject: hi")

    for name, send in {
        "tls": lambda url: urllib.request.urlopen(url, b"", timeout=300),
        "patient": lambda url: urllib.request.urlopen(url, b""),
        "httpx": lambda url: asyncio.run(asyncio.wait_for(with_httpx(url), 400)),
        "aiohttp": lambda url: asyncio.run(with_aiohttp(url)),
        "mail": mail,
    }.items():
        try:
            send(f"https://books.test/{name}")
        except Exception as error:
            errors.append(type(error.__context__ if name == "mail" else error).__name__)
            send(f"https://books.test/{name}")
    print(json.dumps(errors))
"""


def test_each_client_raises_its_own_timeout_at_once(project):
    services = {"books": {"kind": "http", "hosts": "books.test"}}
    services["mail"] = {"kind": "smtp", "hosts": "mail.test"}
    scenario = {"target": {"command": "python callers.py"}, "services": services}
    write_project(project, scenario_yaml=json.dumps(scenario), callers_py=CALLERS)
    raised = {
        "books:POST:/tls": "TimeoutError",
        "books:POST:/patient": "RemoteDisconnected",
        "books:POST:/httpx": "ReadTimeout",
        "books:POST:/aiohttp": "TimeoutError",
        "mail:MAIL": "TimeoutError",
    }
    _, *struck = record(project, (), *((f"received:-:{x}+late-commit",) for x in raised))
    assert [each.last.result for each in struck] == [[name] for name in raised.values()]
    assert [len(each.effects) for each in struck] == [len(raised) + 1] * len(raised)


def test_a_late_request_outlasts_the_life_that_sent_it(project, runtime):
    changed("fault-late-commit", project, "transfer.py", "(requests.Timeout)", "()")
    (struck,) = record(project, (TRANSFER,), file="repaired.yaml", runtime=runtime)
    assert "ReadTimeout" in struck.lives[0].stderr
    assert [life.exit_status for life in struck.lives] == [1, 0]
    assert writes(struck) == ["applied", "replayed"]


def test_a_late_request_that_nobody_sends_again_lands_at_the_end(project):
    changed("fault-late-commit", project, "transfer.py", "while not", "if not")
    (struck,) = record(project, (TRANSFER,), file="faulty.yaml")
    assert (len(struck.lives), writes(struck)) == (1, ["applied"])


def test_a_late_request_of_one_process_of_a_system(project):
    write_system(project)
    (struck,) = record(project, ("received:worker/bill:bank:POST:/charges+late-commit",))
    assert struck.last.result == {"a": "done", "b": "done"}
    assert writes(struck) == ["applied", "replayed", "applied"]


def test_a_failed_item_that_is_not_sent_again_is_lost(project, trial):
    changed("fault-partial-batch", project, "payouts.py", "range(3)", "range(1)")
    assert trial(PAYOUTS, of=project / "faulty.yaml").found() == [("lost-effect", "partial-batch")]


def test_a_fault_with_no_point_says_what_it_needs(project, drill):
    changed("fault-late-commit", project, "repaired.yaml", "[late-commit]", "[partial-batch]")
    done = drill("--kills", 1, "--no-audit", of=project / "repaired.yaml")
    assert (done.status, done.codes()) == (3, {"fault-untested"})
    assert "a route with `batch`" in done.output


def test_the_sdk_has_credentials_and_is_told_not_to_ask_the_machine_for_any(project):
    program = """
        import json, os
        names = "AWS_ACCESS_KEY_ID", "AWS_EC2_METADATA_DISABLED"
        print(json.dumps([os.environ[name] for name in names]))
    """
    scenario = "{target: {command: python p.py}, services: {store: {kind: s3}}}"
    write_project(project, scenario_yaml=scenario, p_py=program)
    assert record(project, ())[0].last.result == ["drillkit", "true"]


def test_a_client_gets_its_answer_in_one_long_poll_while_a_replica_takes_over(project):
    common = """
        import boto3, time
        jobs, answers = map(boto3.resource("sqs").Queue, ("jobs", "answers"))
    """
    worker = """
        from common import *
        while True:
            for job in jobs.receive_messages(WaitTimeSeconds=20):
                time.sleep(0.3)
                answers.send_message(MessageBody=job.body)
                job.delete()
    """
    client = """
        from common import *
        jobs.send_message(MessageBody="[7]")
        print(answers.receive_messages(WaitTimeSeconds=20)[0].body)
    """
    processes = {"worker": {"command": "python worker.py", "replicas": 2}}
    queues = [{"name": "jobs", "visibility_timeout": 15}, "answers"]
    scenario = {
        "target": {"processes": processes, "client": "python client.py"},
        "services": {"queue": {"kind": "sqs", "queues": queues}},
    }
    files = {"common_py": common, "worker_py": worker, "client_py": client}
    write_project(project, scenario_yaml=json.dumps(scenario), **files)
    (killed,) = record(project, ("applied:worker/-:queue:TAKE:/jobs",))
    assert [life.ending for life in killed.lives] == ["killed", "exited"]
    assert killed.last.result == [7]
    assert [(x.path, x.content) for x in killed.effects] == [("/answers", [7])]
