"""The answers that `init` gives to interrupts, and the requests that it makes of a server."""

import json
import zlib
from typing import Annotated

import pytest
from fastapi import Depends, FastAPI, Form
from fastapi.security import APIKeyHeader, HTTPBearer
from histories import history
from pydantic import BaseModel

from drillkit.onboarding.approvals import Approvals, answers_in_the_code, rules_for
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import DryRun, project_of
from drillkit.onboarding.examples import REQUEST
from drillkit.onboarding.reading.code import Code
from drillkit.onboarding.servers import Requests
from drillkit.records.history import TaskRun, ToolRun


@pytest.mark.parametrize(
    ("body", "answers"),
    [
        ("if not interrupt('?'): pass", [True, False]),
        ("said = interrupt('?')\n if said.strip().lower() in ('y', 'yes'): pass", ["y", "no"]),
        (
            "(x,) = interrupt(1)\n kind = x.get('do')\n if kind == 'reject': x['note']\n"
            " elif kind == 'approve': pass",
            [[{"do": "approve", "note": "Go ahead."}], [{"do": "reject", "note": "Go ahead."}]],
        ),
        ("match interrupt(1):\n  case 'later': pass\n  case 'ok': pass", ["ok", "later"]),
        ("return {'name': interrupt('Your name?')}", []),
    ],
)
def test_answers_are_read_off_the_node_that_asks(body, answers, tmp_path):
    other = "def other():\n if interrupt(1) == 'else': pass\ngraph.add_node('review', ask)"
    (tmp_path / "graph.py").write_text(f"def ask():\n {body}\n{other}")
    assert answers_in_the_code(Code(tmp_path), ["inner/review"]) == answers


def fitting(asked, rules):
    return [each["answer"] for each in rules if each["when"] in json.dumps(asked)]


def test_each_question_for_the_inbox_gets_the_kinds_that_it_allows():
    def asked(**allowed):
        return [{"action_request": {"action": "send"}, "config": allowed}]

    notice = asked(allow_accept=False, allow_ignore=True, allow_respond=True)
    (rules,) = rules_for(notice, [], "review")
    assert [x["type"] for (x,) in fitting(notice, rules)] == ["response", "ignore"]
    assert fitting(asked(allow_ignore=True, allow_accept=True), rules)[0] == [{"type": "accept"}]


def test_an_answer_that_a_node_fails_on_changes_its_form_and_an_edit_copies_a_call(tmp_path):
    def run(*endings, **facts):
        tasks = [TaskRun(name="ask", position=[(0, 1)], started=0, ending=x) for x in endings]
        return DryRun([history(tasks=tasks, **facts)])

    (tmp_path / "graph.py").write_text("config = {'allow_edit': True}")
    (draft := Draft("x")).set("target", "graph", to="agent")
    approvals, asked = Approvals(draft, Code(tmp_path)), {"action_request": {}, "config": {}}
    unanswered = run("interrupted", result={"unanswered": asked, "node": "ask"})
    assert [*approvals.answer_new_questions(unanswered)] == ["ask asked for an approval"]
    assert draft.get("target", "approvals")[0]["answer"] == {"type": "accept"}
    assert [*approvals.try_another_form(run("interrupted", "raised"))]

    sent = ToolRun(name="send", arguments={"to": "ann"}, task="ask", started=0, ended=1)
    approvals.add_edits(run("interrupted", "returned", tools=[sent]))
    answers = [answer for rule in draft.get("target", "approvals") for answer in rule["answer"]]
    assert [each["type"] for each in answers] == ["accept", "response", "ignore", "edit"]
    assert answers[-1]["args"] == {"action": "send", "args": {"to": "ann"}}


def test_the_middleware_gets_a_decision_for_each_action():
    def asked(count):
        review = {"action_name": "pay", "allowed_decisions": ["reject", "approve", "edit"]}
        action = {"name": "pay", "args": {"cents": 1}}
        return {"action_requests": [action] * count, "review_configs": [review] * count}

    rules = [rule for count in (1, 2) for rule in rules_for(asked(count), [], "")[0]]
    kinds = [[x["type"] for x in each["decisions"]] for each in fitting(asked(2), rules)]
    assert kinds == [["approve"] * 2, ["edit"] * 2, ["reject"] * 2]


class Account(BaseModel):
    email: str
    password: str


class Grant(BaseModel):
    access_token: str


class Thread(BaseModel):
    id: int


class Turn(BaseModel):
    message: str
    thread_id: str | None = None
    temperature: float = 1


def requests_for(app):
    draft = Draft("x")
    draft.set("target", "command", to="run")
    packed = list(zlib.compress(json.dumps(app.openapi()).encode()))
    (requests := Requests(draft, {"openapi": packed}, 8000)).declare()
    return draft, requests


def route(app, path, body=None, reply=None, guard=None):
    def handle(body): ...

    handle.__annotations__ = {"body": body}
    options = {"response_model": reply, "dependencies": [Depends(guard)] if guard else []}
    app.post(path, **options)(handle if body else lambda: None)


def test_the_speaker_of_a_message_is_no_sentence():
    class Said(BaseModel):
        source: str
        content: str

    route(app := FastAPI(), "/chat", Said)
    assert requests_for(app)[0].get("target", "server", "start", "json", "source") == "user"


def test_a_checkout_is_a_likelier_job_than_a_shorter_route():
    app = FastAPI()
    for path in ("/restock", "/checkout/{key}", "/crash_job"):
        route(app, path)
    assert requests_for(app)[0].get("target", "server", "start", "path").startswith("/checkout/")


def test_register_log_in_open_a_thread_and_chat(tmp_path):
    app, bearer = FastAPI(), HTTPBearer()
    route(app, "/auth/sign-up", Account)
    route(app, "/feedback", Turn, guard=bearer)
    route(app, "/threads", reply=Thread, guard=bearer)
    route(app, "/chat/stream", Turn, guard=bearer)
    route(app, "/v1/chat", Turn, guard=bearer)

    @app.post("/auth/token")
    def log_in(username: Annotated[str, Form()], password: Annotated[str, Form()]) -> Grant: ...

    draft, _ = requests_for(app)
    server = project_of(draft, tmp_path).scenario.target.server
    register, login, opening = server.setup
    assert login.form == {
        "username": (register.body["email"],),
        "password": (register.body["password"],),
    }
    assert [each.login for each in server.setup] == [False, True, False]
    assert server.headers == {"Authorization": "Bearer ${token}"}
    assert (login.capture["token"].field, opening.capture["thread_id"].field) == (
        "access_token",
        "id",
    )
    assert (server.start[0].path, server.start[0].body) == (
        "/v1/chat",
        {"message": REQUEST, "thread_id": "${thread_id}"},
    )


@pytest.mark.parametrize(("reply", "capture"), [('{"jwt": "x"}', {"token": "jwt"}), ("{}", None)])
def test_a_login_with_no_schema_is_mended_by_its_reply(reply, capture):
    route(app := FastAPI(), "/login", Account)
    route(app, "/chat", Turn, guard=APIKeyHeader(name="X-Session"))
    draft, requests = requests_for(app)
    failure = f"gave no token to capture: it answered POST /login with 200 {reply}"
    assert [*requests.mend(DryRun([history(failure=failure)]))]
    assert draft.get("target", "server", "setup")[0].get("capture") == capture
    assert draft.get("target", "server", "headers") == (capture and {"X-Session": "${token}"})


def test_a_job_that_waits_is_approved_on_the_same_thread():
    route(app := FastAPI(), "/chat", Turn)
    route(app, "/resume", Turn)
    draft, requests = requests_for(app)
    waiting = TaskRun(name="ask", position=[(0, 1)], started=0, ending="interrupted")
    assert [*requests.mend(DryRun([history(tasks=[waiting])]))]
    start, approve = draft.get("target", "server", "start")
    assert (approve["path"], approve["json"]["thread_id"]) == (
        "/resume",
        start["json"]["thread_id"],
    )
    assert draft.get("guesses") == ["target.server.start"]
