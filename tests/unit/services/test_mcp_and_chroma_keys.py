"""What a scenario may say of these services, and what is said when one cannot run."""

import json
import sys
from pathlib import Path

import pytest

from drillkit.common.errors import SetupError
from drillkit.scenario.keys.services import Described, installed
from drillkit.scenario.load import load_project
from drillkit.services.kinds import chroma, mcp


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ({"arguments": {"title": "strng"}}, "string"),
        ({"arguments": {"title": {"type": "text"}}}, "no JSON Schema"),
        ({"arguments": {"title": {"$ref": "other.json"}}}, "not followed"),
        ({"arguments": {"title": {"$dynamicRef": "other.json"}}}, "not followed"),
        ({"read": True, "idempotent": True}, "only reads"),
        ({"idempotent": True, "idempotency_field": "ref"}, "either"),
        ({"lists": "creat"}, "create"),
        ({"reply": {"id": "${argument.title}"}}, "argument.title"),
    ],
)
def test_a_mistake_in_a_tool_is_named(tmp_path, tool, words):
    services = {"crm": {"kind": "mcp", "tools": {"create": None, "other": tool}}}
    scenario = {"target": {"command": "python x.py"}, "services": services}
    (file := tmp_path / "scenario.yaml").write_text(json.dumps(scenario))
    with pytest.raises(SetupError, match=words):
        load_project(file)


@pytest.mark.parametrize(("kind", "module"), [(mcp, "mcp"), (chroma, chroma.PACKAGE)])
def test_a_missing_library_is_named_by_its_extra(monkeypatch, kind, module):
    monkeypatch.setitem(sys.modules, module, None)
    name = kind.__name__.rpartition(".")[2]
    with pytest.raises(SetupError, match=rf"the service it needs the extra drillkit\[{name}\]"):
        kind.SERVICE.extra.require("it")


@pytest.mark.parametrize(
    ("image", "kind"),
    [
        ("chromadb/chroma:1.5.9", "chroma"),
        ("ghcr.io/chroma-core/chroma", "chroma"),
        ("pgvector/pgvector:pg17", "postgres"),
    ],
)
def test_a_vector_stores_image_becomes_its_service(image, kind):
    container = Described(image, {}, {}, Path())
    assert [x for x, keys in installed().items() if keys.in_place_of(container) is not None] == [
        kind
    ]
