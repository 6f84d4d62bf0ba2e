"""MCP servers and vector stores under real kills, each with its real client."""

import json

import pytest
from drilling import ENV, EXAMPLES, lacking, write_project
from known_answers import SYSTEMS
from recording import marked, record
from tool_servers import damage_after

from drillkit.services.vectors import described

PAIRS = {
    "mcp": ("applied:open_ticket:crm:CALL:/create_ticket", "tool-in-flight"),
    "mcp-server": ("applied:credit:tool:CALL:/{}_credit", "tool-in-flight"),
    "fault-child": ("applied:-:tool:CALL:/pay+child", "no-key"),
    "chroma": ("applied:ingest:index:UPSERT:/handbook", "row-rewritten"),
    "pgvector": ("applied:ingest:db:COMMIT:/langchain_pg_embedding", "row-rewritten"),
}


@pytest.fixture(autouse=True)
def this_python(monkeypatch):
    monkeypatch.setenv("PATH", ENV["PATH"])


@pytest.fixture
def pgvector(engine):
    if not engine.images.list("drillkit-pgvector"):
        lacking("no image drillkit-pgvector; run: make images")


@pytest.mark.parametrize("twin", ["faulty", "repaired"])
@pytest.mark.parametrize("example", PAIRS)
def test_example(example, twin, request):
    if example == "pgvector":
        request.getfixturevalue("pgvector")
    point, cause = PAIRS[example]
    point = point.format("add" if twin == "faulty" else "set")
    baseline, damage = damage_after(EXAMPLES / example / f"{twin}.yaml", point)
    assert baseline.effects
    assert damage == [("duplicate-effect", cause)] * (twin == "faulty")


def test_a_finding_names_the_callers_line_and_the_stand_ins_keys(trial):
    drilled = trial(PAIRS["mcp"][0], of=EXAMPLES / "mcp" / "faulty.yaml")
    (finding,) = drilled.results["findings"]
    assert finding["source"][0]["file"] == "support.py"
    assert "`idempotency_field`" in finding["fix"]


@pytest.mark.parametrize("name", ["mcp-payout-a", "mcp-payout-b"])
def test_a_known_case(name):
    case = SYSTEMS[name]
    _, damage = damage_after(case.folder / "scenario.yaml", "applied:-:api:POST:/payouts+child")
    assert [kind for kind, _ in damage] == case.kinds


SERVER = """
    import sys, urllib.request
    from pathlib import Path
    from mcp.server.mcpserver import MCPServer
    server = MCPServer("office")

    @server.tool()
    def pay(who: str) -> None:
        urllib.request.urlopen("http://bank.test/payouts", who.encode())  # the request

    @server.tool()
    def file(who: str) -> None:
        Path("out").mkdir(exist_ok=True)
        Path("out", who).write_text("paid")

    @server.tool()
    def ring(who: str) -> None:
        pass

    server.run(*sys.argv[1:])
"""
BANK = {"bank": {"kind": "http", "hosts": ["bank.test"], "delivery": "at-least-once"}}
IN_PARALLEL = """
    import asyncio, json, os, sys
    from drillkit.marks import step
    from langchain.mcp import MCPAdapter
    from fastmcp.client.transports import StdioTransport

    async def main():
        own = StdioTransport(sys.executable, ["tools.py"])
        crm = StdioTransport(os.environ["CRM"], [])
        async with MCPAdapter(own) as office, MCPAdapter(crm) as contacts:
            tools = {x.name: x for x in [*await office.list_tools(), *await contacts.list_tools()]}
            both = asyncio.Barrier(2)

            async def work(who):
                await both.wait()
                for name in ("pay", "file", "ring", "note"):
                    await tools[name].ainvoke({"who": who})  # the call
                await both.wait()

            await asyncio.gather(*(step(who)(work)(who) for who in "ab"))

    asyncio.run(main())
"""


def test_each_call_through_langchains_adapter_counts_once_for_its_own_task(project, runtime):
    services = {
        "crm": {"kind": "mcp", "tools": {"note": {}}},
        "out": {"kind": "files", "path": "out"},
    }
    scenario = {
        "target": {"command": "python agent.py", "env": {"CRM": "${crm.command}"}},
        "services": BANK | services,
        "tools": {"note": "effect"},
    }
    write_project(
        project, scenario_yaml=json.dumps(scenario), tools_py=SERVER, agent_py=IN_PARALLEL
    )
    (run,) = record(project, (), runtime=runtime)

    assert not run.last.has_failed, run.last.stderr
    for who in "ab":
        own = [each for each in run.effects if each.task == who]
        assert [(x.service + x.path, x.content) for x in own if x.service != "out"] == [
            ("bank/payouts", who),
            ("tool/ring", {"who": who}),
            ("crm/note", {"who": who}),
        ]
        lines = [marked(project, each.source)[0] for each in own[:3]]
        assert lines == ["the request", "the call", "the call"]
        assert f"applied:{who}:tool:CALL:/ring" in run.last.in_children
    assert len(run.effects) == 8


OVER_HTTP = """
    import asyncio
    from drillkit.marks import step
    from mcp import Client

    @step("settle")
    async def settle():
        async with Client("http://localhost:8000/mcp") as office:
            for name in ("pay", "ring"):
                await office.call_tool(name, {"who": "a"})

    asyncio.run(settle())
"""


def test_a_server_that_is_a_process_of_its_own_is_killed_at_its_calls(project):
    processes = {
        "tools": {"command": "python tools.py streamable-http", "server": {"port": 8000}},
        "agent": {"command": "python agent.py"},
    }
    scenario = json.dumps({"target": {"processes": processes, "quiet": 0.3}, "services": BANK})
    write_project(project, scenario_yaml=scenario, tools_py=SERVER, agent_py=OVER_HTTP)
    points = "applied:tools/-:tool:CALL:/ring", "applied:agent/settle:tool:CALL:/pay"
    baseline, rung, paid = damage_after(project / "scenario.yaml", *points)

    assert [(x.service, x.task) for x in baseline.effects] == [
        ("bank", "agent/settle"),
        ("tool", "agent/settle"),
    ]
    assert (rung, paid) == ([("duplicate-effect", "tool-in-flight")], [])


WITH_NO_PROBE = """
    import asyncio, sys
    from mcp import Client, StdioServerParameters

    async def main():
        server = StdioServerParameters(command=sys.executable, args=["-E", "tools.py"])
        async with Client(server, mode="legacy") as office:
            for name in ("pay", "ring"):
                await office.call_tool(name, {"who": "a"})

    asyncio.run(main())
"""


def test_the_client_stands_in_for_a_server_that_has_no_probe(project):
    scenario = json.dumps({"target": {"command": "python agent.py"}, "services": BANK})
    write_project(project, scenario_yaml=scenario, tools_py=SERVER, agent_py=WITH_NO_PROBE)
    (run,) = record(project, ())

    assert [(x.service, x.tool) for x in run.effects] == [("bank", "pay"), ("tool", "ring")]
    assert run.last.points[-2:] == ("received:-:tool:CALL:/ring", "applied:-:tool:CALL:/ring")


VECTORS = """
    import os, psycopg
    from langgraph.store.postgres import PostgresStore
    long = [each / 64 for each in range(40)]
    index = {"dims": 40, "embed": lambda texts: [long] * len(texts)}
    with PostgresStore.from_conn_string(os.environ["DB"], index=index) as store:
        store.setup()
        store.put(("notes",), "a", {"text": "one"})
        assert store.search(("notes",), query="one")[0].score > 0.99
    with psycopg.connect(os.environ["DB"], autocommit=True) as db:
        db.execute("INSERT INTO items VALUES (%s, '[0.5,2]'), (NULL, NULL)", [str(long)])
        db.execute("SELECT cosine_distance(whole, whole) FROM items")
"""


def test_vector_columns_are_described_and_a_search_is_no_commit(project, pgvector):
    db = {"kind": "postgres", "image": "drillkit-pgvector", "schema": "schema.sql"}
    target = {"command": "python store.py", "env": {"DB": "${db.url}"}}
    write_project(
        project,
        scenario_yaml=json.dumps({"target": target, "services": {"db": db}}),
        schema_sql="CREATE EXTENSION vector; CREATE TABLE items (whole vector, half halfvec(2))",
        store_py=VECTORS,
    )
    (run,) = record(project, ())

    assert not run.last.has_failed, run.last.stderr
    assert [x.content for x in run.effects if x.path == "/items"] == [
        {"half": "[0.5, 2]", "whole": described([each / 64 for each in range(40)])},
        {"half": None, "whole": None},
    ]
    assert [x.content["value"] for x in run.effects if x.path == "/store"] == [{"text": "one"}]
    assert run.commits[-1].path == "/items"
