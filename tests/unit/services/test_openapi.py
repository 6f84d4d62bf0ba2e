"""Replies from an OpenAPI document."""

import json
import shutil
import socket
import uuid

import pytest
from places import DATA
from stand_in_fixtures import http_stand_ins

from drillkit.common.errors import SetupError
from drillkit.services.kinds.http.openapi.operations import Operations
from drillkit.services.kinds.http.request import Request
from drillkit.workers.pool_setup import made_up


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    shutil.copy(DATA / "openapi/crm.yaml", folder := tmp_path_factory.mktemp("crm"))
    with http_stand_ins(folder) as start:
        yield lambda **keys: start(openapi="crm.yaml", **keys)


@pytest.fixture(scope="module")
def crm(start):
    return start()


def test_what_is_created_has_a_new_id_that_the_ledger_knows(crm):
    first, second = (crm.send("POST", "/v2/contacts", json={"email": "${id}"}) for _ in range(2))
    assert (first.status_code, first.headers["Content-Type"]) == (201, "application/vnd.crm+json")
    made = second.json()
    assert first.json()["id"] != made["id"] == f"con_{crm.effects[-1].created}"
    assert (made["email"], made["stars"], "password" in made) == ("${id}", 5, False)
    assert second.headers["Location"] == f"{crm.url}/v2/contacts/{made['id']}"
    assert second.headers["X-Quota"] == "99"


def test_an_example_is_fitted_to_the_request(crm):
    note = crm.send("POST", "/contacts/c9/notes", json={"text": "Wrote."}).json()["data"]
    new = int(crm.effects[-1].created)
    assert note == {"id": new, "contact_id": "c9", "text": "Wrote.", "day": "2020-01-15"}


@pytest.mark.parametrize(("method", "path"), [("GET", ""), ("POST", "/archive")])
def test_a_thing_keeps_the_id_in_its_path(crm, method, path):
    assert crm.send(method, f"/contacts/c9{path}").json()["id"] == "c9"


def test_a_list_is_the_same_each_time_and_has_one_page(crm, start):
    page = crm.send("GET", "/contacts").json()
    assert page == start().send("GET", "/contacts").json()
    assert "@" in page.pop("data")[0]["email"]
    assert page == {"has_more": False, "next_cursor": None}
    assert (crm.attempts[-1].disposition, crm.attempts[-1].is_unanswered) == ("blind-read", False)


def test_text_and_no_content(crm):
    export, gone = crm.send("GET", "/contacts/export"), crm.send("DELETE", "/contacts/c9")
    assert (export.headers["Content-Type"], export.text) == ("text/csv", "name\nAda ${id}\n")
    assert (gone.status_code, gone.content) == (204, b"")


def test_routes_come_first_and_what_is_not_described_gets_the_usual_reply(start):
    api = start(routes=[{"path": "/contacts", "reply": []}, {"path": "/*/*/notes", "read": True}])
    assert api.send("GET", "/contacts").json() == []
    assert api.send("POST", "/contacts/c9/notes").json()["data"]["text"] == "Called."
    assert (api.send("GET", "/deals").json(), api.attempts[-1].is_unanswered) == ({}, True)
    assert api.effects == []


def described(folder, schema, version="3.1.0", media="application/json"):
    post = {"responses": {"200": {"content": {media: {"schema": schema}}}}}
    document = {"openapi": version, "paths": {"/a": {"post": post}}}
    (folder / "api.json").write_text(json.dumps(document))
    return Operations(folder / "api.json", folder, made_up)


def test_3_1_with_a_schema_in_another_file(tmp_path):
    fields = {
        "id": {"type": "string", "examples": [str(uuid.UUID(int=1))]},
        "note": {"type": ["null", "string"], "examples": ["Hi"]},
        "kind": {"$ref": "#/Kind"},
    }
    parts = {"Deal": {"properties": fields}, "Kind": {"oneOf": [{"const": "big"}]}}
    (tmp_path / "my parts.yaml").write_text(json.dumps(parts))
    operations = described(tmp_path, {"$ref": "my%20parts.yaml#/Deal"})
    reply = operations.route_for(Request("POST", "/a", {})).reply
    assert reply == {"id": "${uuid}", "note": "Hi", "kind": "big"}


def test_a_remote_reference_is_refused_and_not_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        remote = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/a.json"}
        with pytest.raises(SetupError, match=r"/a: the \$ref to 127.0.0.1 is remote"):
            described(tmp_path, {"items": remote})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"schema": {"$ref": "#/nothing"}}, "'#/nothing' leads nowhere"),
        ({"schema": {"$ref": "lost.yaml"}}, "lost.yaml: cannot read"),
        ({"schema": {"$ref": "../other.yaml"}}, "outside the scenario's folder"),
        ({"schema": {"type": "Object"}}, "did you mean 'object'"),
        ({"schema": {}, "version": "2.0"}, "convert it to 3.0 or 3.1"),
        ({"schema": {}, "version": None}, "no OpenAPI document"),
        ({"schema": {"type": "object"}, "media": "text/xml"}, "text/xml has no example"),
        ({"schema": {"enum": []}}, "cannot answer POST /a: no value could be made up"),
    ],
)
def test_what_is_not_supported_is_named(tmp_path, keys, words):
    with pytest.raises(SetupError, match=words):
        described(tmp_path, **keys).route_for(Request("POST", "/a", {}))
