"""Chroma's own client, at a `chroma` service with the real server behind it."""

import chromadb
import pytest
from chromadb.config import Settings
from tool_servers import in_trials

from drillkit.services.kinds.chroma import server
from drillkit.services.vectors import described

LONG = [each / 100 for each in range(40)]


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with in_trials(tmp_path, kind="chroma", ignore="cache*") as stand_in:
        yield stand_in
    assert [each.name for each in tmp_path.iterdir()] == ["kept"]


def client_of(index, **where):
    settings = Settings(anonymized_telemetry=False)
    return chromadb.HttpClient("127.0.0.1", index.port, settings=settings, **where)


def items(index):
    return [(x.path, x.content) for x in index.final_effects() if x.path != "/(schema)"]


def test_what_stays_is_the_effect_and_writes_are_points_and_each_trial_starts_empty(index):
    notes = client_of(index).create_collection(
        "notes", metadata={"team": "a"}, embedding_function=None
    )
    notes.add(["a", "b"], [LONG, LONG[::-1]], [{"page": 1}, {"page": 2}], ["one", "two"])
    notes.update("a", LONG, documents="uno")
    notes.delete("b")
    assert notes.query([LONG], n_results=1)["documents"] == [["uno"]]
    assert (
        client_of(index).get_or_create_collection("notes", embedding_function=None).id == notes.id
    )
    assert (notes.count(), notes.get()["ids"]) == (1, ["a"])

    stays = {"id": "a", "document": "uno", "metadata": {"page": 1}, "embedding": described(LONG)}
    schema, item = index.final_effects()
    assert (item.path, item.content, item.task) == ("/notes", stays, "node")
    assert (schema.content["table"], schema.content["metadata"]) == ("notes", {"team": "a"})
    writes = ("CREATE:/notes/schema", "ADD:/notes", "UPDATE:/notes", "DELETE:/notes")
    assert index.served.witness.points == [
        f"{kind}:node:it:{each}" for each in writes for kind in ("received", "applied")
    ]

    index.new_trial()
    assert (client_of(index).list_collections(), index.final_effects()) == ([], [])


def test_every_page_of_every_tenant_is_read_but_for_what_is_ignored(index, monkeypatch):
    monkeypatch.setattr(server, "_PAGE", 2)
    admin = chromadb.AdminClient(client_of(index).get_settings())
    admin.create_tenant("acme")
    admin.create_database("main", "acme")
    client = client_of(index, tenant="acme", database="main")
    client.create_collection("notes", embedding_function=None).add([*"abcde"], [[0.5, 1]] * 5)
    points = list(index.served.witness.points)
    client_of(index).create_collection("cached", embedding_function=None).add("a", [1.0])

    expected = [{"id": each, "embedding": "[0.5, 1]"} for each in "abcde"]
    assert items(index) == [("/acme.main.notes", each) for each in expected]
    assert index.served.witness.points == points
    assert {"cached", "acme.main.notes"} < index.ledger.names["it"]

    client.reset()
    assert index.final_effects() == []


def test_a_write_that_the_server_turns_down_is_no_commit(index):
    notes = client_of(index).create_collection("notes", embedding_function=None)
    notes.add("a", [1.0, 2.0])
    with pytest.raises(chromadb.errors.InvalidArgumentError, match="dimension"):
        notes.add("b", [1.0])
    assert [x.disposition for x in index.ledger.attempts[-1:]] == ["rejected"]
    assert len(items(index)) == 1
