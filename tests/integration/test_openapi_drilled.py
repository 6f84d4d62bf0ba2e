"""A scenario whose service answers from an OpenAPI document."""

import shutil

import pytest
from drilling import graph_project
from places import DATA

PROGRAM = """
    import json, urllib.request

    IDS = []

    def call(path, **fields):
        url, body = f"http://crm.test/v2/contacts{path}", json.dumps(fields).encode()
        return json.load(urllib.request.urlopen(url, body))

    def create(state):
        IDS.extend(call("", email=x)["id"] for x in ("a@shop.test", "b@shop.test"))
        return {"ids": IDS}

    def annotate(state):
        contact = state["ids"][0 if IDS else 1]  # A resume takes the other one.
        return {"note": call(f"/{contact}/notes", text="Hi")["data"]["id"]}

    builder = StateGraph(dict).add_sequence([create, annotate])
    graph = builder.add_edge(START, "create").compile()
"""


@pytest.mark.parametrize(
    ("point", "verdict"), [("before:create", "pass"), ("before:annotate", "fail")]
)
def test_new_ids_are_forgiven_but_not_mixed_up(project, trial, point, verdict):
    crm = {"kind": "http", "openapi": "crm.yaml", "hosts": "crm.test"}
    graph_project(project, PROGRAM, services={"crm": crm})
    shutil.copy(DATA / "openapi/crm.yaml", project)
    assert trial(point).results["verdict"] == verdict
