"""Where in the user's code each effect was made, and each node and tool is defined."""

import json

import pytest
from drilling import AT_THE_CHARGE, drillkit, graph_project, one_node, write_project
from recording import marked, record

from drillkit.probe.sources import Sources

PIPELINE = """
import asyncio, os, smtplib, subprocess, sys, aiohttp, aiosqlite, httpx
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.func import task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from lib.client import post

API = os.environ["API"]

@tool
def refund() -> str:  # refund
    "Refunds."
    return "ok"

@tool
def spare() -> str:
    "Is never called."

def of_a_library(name):
    return StructuredTool(name=name, func=os.getcwd, args_schema={"type": "object"})

convert_to_openai_tool(of_a_library("bound"))
of_a_library("idle")

@task
def mail():  # mail
    with smtplib.SMTP(os.environ["HOST"], int(os.environ["PORT"])) as smtp:
        smtp.sendmail("a@shop.test", "b@shop.test", "hello")  # sendmail

def plain(state):  # plain
    post("/first")  # first
    post("/second")  # second
    mail().result()
    script = f"import urllib.request as r; r.urlopen('{API}/child', b'1')"
    subprocess.run([sys.executable, "-I", "-c", script], check=True)  # child

class Waiting:
    async def __call__(self, state):  # waiting
        async with httpx.AsyncClient() as client, aiohttp.ClientSession() as session:
            await client.post(API + "/httpx", json=1)  # httpx
            await asyncio.gather(client.post(API + "/gathered", json=1))
            await session.post(API + "/aiohttp", json=1)  # aiohttp
        async with aiosqlite.connect("shop.db") as db:
            await db.execute("INSERT INTO sold VALUES (1)")  # aiosqlite
            await db.commit()
        call = {"name": "refund", "args": {}, "id": "1"}
        return {"messages": [AIMessage("", tool_calls=[call])]}

inner = StateGraph(MessagesState).add_node(plain).add_node("never", plain).add_edge(START, "plain")
tools = ToolNode([refund, of_a_library("held")])
nodes = [("inner", inner.compile()), ("waiting", Waiting()), ("tools", tools)]
builder = StateGraph(MessagesState).add_sequence(nodes)  # add
graph = builder.add_edge(START, "inner").compile()

async def main():
    await graph.ainvoke({"messages": []})  # invoke

asyncio.run(main())
"""
CLIENT = """
import os, httpx
client = httpx.Client(base_url=os.environ["API"])
def post(path):
    client.post(path, json=1)  # post
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources") / "project"
    env = {"API": "${api.url}", "HOST": "${mail.host}", "PORT": "${mail.port}"}
    scenario = {
        "target": {"command": "python pipeline.py", "env": env},
        "services": {
            "api": {"kind": "http"},
            "mail": {"kind": "smtp"},
            "shop": {"kind": "sqlite", "path": "shop.db", "schema": "db.sql"},
        },
        "tools": {"refund": "effect"},
    }
    write_project(folder / "lib", client_py=CLIENT)
    files = {"pipeline_py": PIPELINE, "db_sql": "CREATE TABLE sold (id)"}
    return write_project(folder, scenario_yaml=json.dumps(scenario), **files)


@pytest.fixture(scope="module")
def cold_and_warm(folder):
    histories = record(folder, (), ())
    assert [(x.warm, x.last.exit_status) for x in histories] == [(False, 0), (True, 0)]
    return histories


def test_each_effect_has_the_lines_that_made_it(folder, cold_and_warm):
    for history in cold_and_warm:
        assert [(x.task, marked(folder, x.source)[:2]) for x in history.effects] == [
            ("inner/plain", ["post", "first"]),
            ("inner/plain", ["post", "second"]),
            ("inner/plain/mail[0]", ["sendmail"]),
            ("inner/plain", ["child"]),
            ("waiting", ["httpx"]),
            ("waiting", []),
            ("waiting", ["aiohttp"]),
            ("tools", ["refund"]),
            ("waiting", ["aiosqlite"]),
        ]
        assert history.effects[0].source[0].file == "lib/client.py"


def test_nodes_and_tools_are_known_whether_or_not_they_ran(folder, cold_and_warm):
    for life in (history.last for history in cold_and_warm):
        assert {node: marked(folder, source) for node, source in life.definitions.items()} == {
            **{node: [node] for node in ("plain", "mail", "waiting")},
            **{node: ["add"] for node in ("inner", "tools")},
        }
        assert life.tools_offered == ("bound", "held", "refund", "spare")
        assert life.runs[0].nodes == ("inner", "plain", "never", "waiting", "tools")


def test_a_prebuilt_node_of_a_graph_target_is_put_where_it_was_added(project):
    program = """
        from langchain_core.runnables import RunnablePassthrough
        builder = StateGraph(dict).add_node("idle", RunnablePassthrough())  # add
        graph = builder.add_edge(START, "idle").compile()
        StateGraph(dict).add_node("idle", RunnablePassthrough()).add_edge(START, "idle").compile()
    """
    (history,) = record(graph_project(project, program), ())
    assert marked(project, history.last.definitions["idle"]) == ["add"]


def test_a_drill_stores_the_lines_of_an_effect_and_of_a_crash(tmp_path):
    node = """
        is_resumed = os.path.exists("begun")
        open("begun", "w").close()
        post("/charges")  # with s3cret-of-the-shop
        assert not is_resumed
    """
    project = one_node(tmp_path / "p", node, target={"pass_env": ["SHOP_TOKEN"]})
    words, env = (
        ("--runtime=process", "--kill", AT_THE_CHARGE),
        {"SHOP_TOKEN": "s3cret-of-the-shop"},
    )
    done = drillkit("replay", project, *words, out=tmp_path / "out", env=env)
    lines = (project / "pipeline.py").read_text().split("\n")
    repeat, crash = ([lines[x["line"] - 1] for x in y["source"]] for y in done.results["findings"])
    assert ("urlopen" in repeat[0], 'post("/charges")' in repeat[1]) == (True, True)
    assert ("assert not is_resumed" in crash[0], ".invoke(" in crash[1]) == (True, True)
    page = (done.out / "report.html").read_text()
    assert ("# with [redacted" in page, "s3cret" in page + str(done.results)) == (True, False)


def test_what_is_installed_in_the_folder_is_not_the_users(monkeypatch):
    monkeypatch.setattr("sys.prefix", "/app/env")
    files = (
        "/app/a/b.py",
        "/app/env/bin/run",
        "/app/x/site-packages/c.py",
        "/apps/d.py",
        "<stdin>",
    )
    assert [*map(Sources(["/app"]).name_of, files)] == ["a/b.py", None, None, None, None]
