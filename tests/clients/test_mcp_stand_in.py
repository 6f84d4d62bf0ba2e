"""The SDK's client, in each era of the protocol and on each transport, at an `mcp` service."""

import asyncio
import sys

import httpx
import pytest
from mcp import Client, StdioServerParameters
from tool_servers import in_trials

TOOLS = {
    "find": {"read": True, "reply": {"id": "${id}", "email": "${arguments.email}"}},
    "create": {"arguments": {"title": "string", "ref?": "string"}, "idempotency_field": "ref"},
    "close": {"idempotent": True, "reply": "closed ${arguments.id}"},
    "tickets": {"lists": "create"},
}


@pytest.fixture
def crm(tmp_path):
    with in_trials(tmp_path, kind="mcp", tools=TOOLS) as stand_in:
        yield stand_in


@pytest.fixture(params=["http", "stdio"])
def server(request, crm, tmp_path):
    bridge = StdioServerParameters(command=sys.executable, args=[str(tmp_path / "kept/mcp-it")])
    return crm.url + "/mcp" if request.param == "http" else bridge


def results(server, *calls, mode="auto"):
    async def call_all():
        async with Client(server, mode=mode) as client:
            return [await client.call_tool(*each) for each in calls]

    return asyncio.run(call_all())


def calls_to(crm):
    return [(x.path, x.disposition) for x in crm.ledger.attempts if x.method == "CALL"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_call_is_an_effect_with_two_points_and_a_listing_is_a_read(crm, server, mode):
    asked, long = ("find", {"email": "a@shop.test"}), "é" * 100_000
    found, again, made = results(server, asked, asked, ("create", {"title": long}), mode=mode)

    assert found.structured_content == again.structured_content
    assert found.structured_content["email"] == "a@shop.test"
    (effect,) = (x for x in crm.ledger.attempts if x.disposition != "read")
    assert (effect.content, effect.created) == ({"title": long}, made.structured_content["id"])
    assert effect.metadata == {}
    assert "LIST" in {each.method for each in crm.ledger.attempts}
    assert crm.served.witness.points == [
        f"{x}:node:it:CALL:/create" for x in ("received", "applied")
    ]


def test_the_listing_has_schemas_and_hints(crm):
    async def listed():
        async with Client(crm.url) as client:
            return {each.name: each for each in (await client.list_tools()).tools}

    tools = asyncio.run(listed())
    assert tools["create"].input_schema["required"] == ["title"]
    assert tools["create"].input_schema["properties"]["ref"] == {"type": "string"}
    assert [x for x in tools if tools[x].annotations.read_only_hint] == ["find", "tickets"]
    assert [x for x in tools if tools[x].annotations.idempotent_hint] == ["close"]


def test_a_key_protects_only_the_same_call_and_only_within_its_trial(crm):
    keyed, unkeyed = ("create", {"title": "a", "ref": "1"}), ("create", {"title": "b"})
    other, look = ("create", {"title": "c", "ref": "1"}), ("tickets", {"title": "b"})
    first, second, conflict, *made, seen = results(
        crm.url, keyed, keyed, other, unkeyed, unkeyed, look
    )
    assert first.structured_content == second.structured_content
    assert conflict.is_error
    assert [x for _, x in calls_to(crm)[:5]] == [
        *("applied", "replayed", "key-conflict", "applied", "applied")
    ]
    assert seen.structured_content["items"] == [{"title": "b"} | x.structured_content for x in made]

    crm.new_trial()
    assert results(crm.url, look, keyed)[0].structured_content == {"items": []}
    assert calls_to(crm)[-1] == ("/create", "applied")


def test_an_idempotent_call_counts_once_and_a_text_stays_text(crm):
    (closed,) = results(crm.url, ("close", {"id": "${id}"}))
    assert (closed.content[0].text, closed.structured_content) == ("closed ${id}", None)
    assert [x.counts_once for x in crm.ledger.attempts if x.method == "CALL"] == [True]


def test_bad_arguments_are_rejected_and_an_unknown_tool_is_refused(crm):
    bad, unknown = results(crm.url, ("create", {"title": 5}), ("erase", {}))
    assert (bad.is_error, unknown.is_error) == (True, True)
    assert "5 is not of type 'string'" in bad.content[0].text
    assert calls_to(crm) == [("/create", "rejected")]
    assert crm.served.witness.refused == ["the tool erase on it"]
    assert httpx.post(crm.url, content=b"{", trust_env=False).status_code == 400


def test_a_client_that_asks_for_a_stream_is_told_that_there_is_none(crm):
    asked = httpx.get(crm.url, headers={"Accept": "text/event-stream"}, trust_env=False)
    assert asked.status_code == 405


@pytest.mark.parametrize(("kind", "disposition"), [("received", "dropped"), ("applied", "applied")])
def test_a_client_that_is_to_be_killed_gets_no_answer(crm, server, kind, disposition):
    crm.new_trial(f"{kind}:node:it:CALL:/create")

    async def call_until_killed():
        async with Client(server) as client:
            call = asyncio.create_task(client.call_tool("create", {"title": "a"}))
            await asyncio.to_thread(crm.served.witness.aim_reached.wait, 60)
            crm.served.kill()
            await call

    hung_up = pytest.RaisesExc(match="Connection closed|Server disconnected")
    with pytest.RaisesGroup(hung_up, flatten_subgroups=True, allow_unwrapped=True):
        asyncio.run(call_until_killed())
    assert calls_to(crm) == [("/create", disposition)]
