"""What the conformance job lacks for the agent SDKs: hand-offs, approvals, branches and engines."""

import json
import shutil
from pathlib import Path

import pytest
from drilling import (
    ONE_HASH_SEED,
    drillkit,
    python_with,
    require_temporal,
    with_one_hash_seed,
    write_project,
)
from known_answers import RUNTIMES
from places import DATA
from redis_fixtures import require_a_server
from ruamel.yaml import YAML

from drillkit.store.folder import ResultFolder

DESKS = {
    "openai_agents": "openai_agents_desk.py",
    "pydantic_ai": "pydantic_ai_desk.py",
    "google_adk": "google_adk_desk.py team",
}
API = {"api": {"kind": "http", "idempotency": "stripe"}}
NOTIFY = {"notify": {"mark": "idempotent", "result": "sent"}}


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def script(is_adk):
    transfer = call("transfer_to_agent", agent_name="billing")
    write = call("writer", request="Apologise") if is_adk else call("write", input="Apologise")
    return [
        {"node": "triage", "call": transfer if is_adk else call("transfer_to_billing")},
        {"node": "writer", "call": call("notify", text="Sorry")},
        {"node": "writer", "say": "written"},
        {"node": "billing", "when": "restocked", "call": call("refund", cents=5)},
        {"node": "billing", "when": "refunded", "call": write},
        {"node": "billing", "when": "written", "say": "Done."},
        {"node": "billing", "call": [call("restock", item=x) for x in ("first", "second")]},
        {"node": "left", "call": call("restock", item="first")},
        {"node": "right", "call": call("restock", item="second")},
        {"node": "inner", "call": call("create_ticket", title="inner")},
        {"node": "outer", "call": [call("create_ticket", title="outer"), call("delegate")]},
        {"offers": "escalate", "call": call("escalate")},
        {"say": "Done."},
    ]


@pytest.fixture
def desk(project):
    def write(command, env=(), services=API, client=None, **keys):
        shutil.copytree(DATA / "frameworks", project, dirs_exist_ok=True)
        is_adk = command.startswith("google_adk")
        python = python_with("google_adk" if is_adk else "")
        env = ({"API": "${api.url}"} if "api" in services else {}) | ONE_HASH_SEED | dict(env)
        target = {"command": [python, *command.split()], "env": env}
        target |= {"client": client} if client else {}
        models = {"scripted": {"script": script(is_adk)}}
        scenario = {"target": target, "services": services, "models": models} | keys
        write_project(project, scenario_yaml=json.dumps(scenario))

    return write


def tasks_of(done, life=-1, run="baseline-1"):
    return [task["name"] for task in done.history(run)["lives"][life]["tasks"]]


def state_of(done):
    (state,) = done.history("baseline-1")["lives"][0]["states"].values()
    return state


@pytest.mark.parametrize("sdk", DESKS)
def test_a_streamed_run_survives_kills_while_it_waits_and_after_the_answer(desk, trial, sdk):
    desk(f"{DESKS[sdk]} streamed", tools=NOTIFY)
    done = trial("waiting:refund", "applied:refund:api:POST:/refunds")
    assert (done.status, done.results["trials"][0]["kills_landed"]) == (0, 2)

    delegate = "writer" if sdk == "google_adk" else "write"
    assert {"streaming:billing:chat", f"applied:{delegate}/notify:tool:CALL:/notify"} <= {
        *done.results["point_names"]
    }
    reach = done.results["reach"]
    assert reach["effects"] == {"api": 3, "tool": 1}
    assert reach["tools"]["reached"] == ["notify", "refund", "restock", delegate]
    if sdk == "pydantic_ai":  # It has no hand-offs, and this toolset has a prefix.
        assert reach["tools"]["missed"] == ["legal_escalate"]
    else:
        assert reach["tools"]["missed"] == ["escalate"]
        assert reach["nodes"] == {"reached": ["billing", "triage", "writer"], "missed": ["legal"]}
    answered = [each["name"] for each in state_of(done)["messages"] if each["role"] == "tool"]
    assert [x for x in answered if x in reach["tools"]["reached"]] == [
        *("restock", "restock", "refund", delegate)
    ]


@pytest.mark.parametrize("sdk", DESKS)
def test_a_parallel_call_that_had_finished_runs_again(desk, trial, sdk):
    desk(DESKS[sdk], {"KEYS": "no"}, tools=NOTIFY)
    done = trial("returned:restock[0]")
    stocked = {x["task"]: x["content"] for x in done.baseline_effects() if x["path"] == "/stock"}
    assert stocked == {"restock[0]": {"item": "first"}, "restock[1]": {"item": "second"}}
    assert done.found() == [("duplicate-effect", "no-key")]
    assert {"restock[0]", "restock[1]"} <= {*tasks_of(done, run="trial-1")}
    assert done.results["findings"][0]["source"][0]["file"] == "desk.py"


def test_google_adk_runs_branches_apart_and_loops_in_rounds(desk, trial):
    desk("google_adk_desk.py arranged")
    done = trial("applied:fan/left/restock:api:POST:/stock")
    assert done.status == 0
    assert {"fan/right/restock", "checker#2", "closer"} <= {*tasks_of(done)}
    assert state_of(done)["state"] == {"closed": True}


def test_google_adk_replays_the_nodes_of_a_workflow_without_running_them(desk, trial):
    desk("google_adk_desk.py workflow")
    done = trial("applied:close:api:POST:/closures")
    assert (done.status, tasks_of(done, run="trial-1")) == (0, ["close"])
    assert {"saved:pay", "saved:shelve/shelve"} <= {*done.results["point_names"]}
    assert state_of(done)["outputs"]["returns@1/pay@1"] == "refunded"


@pytest.mark.parametrize(
    ("env", "store"),
    [
        ({"STORE": "sqlalchemy"}, {"kind": "sqlite", "path": "sessions.db"}),
        ({"REDIS": "${store.url}"}, {"kind": "redis"}),
    ],
    ids=["sqlalchemy", "redis"],
)
def test_a_session_in_a_declared_store_is_no_effect(desk, trial, env, store):
    if store["kind"] == "redis":
        require_a_server()
    desk(DESKS["openai_agents"], env, API | {"store": store}, tools=NOTIFY)
    done = trial("saved:restock[0]")
    assert (done.status, done.results["reach"]["effects"]) == (0, {"api": 3, "tool": 1})
    assert state_of(done)["messages"][-1] == {"role": "assistant", "content": "Done."}


def test_a_conversation_store_has_a_saved_point(desk, trial):
    desk("agents_within.py with_a_store")
    done = trial("saved:left#2")
    assert (done.status, tasks_of(done, run="trial-1")) == (0, [])


def test_each_conversation_of_one_agent_is_compared(desk, trial):
    desk("agents_within.py two_buyers", services={})
    done = trial("before:checker")
    assert len(done.history("baseline-1")["lives"][0]["states"]) == 2
    assert [kind for kind, _ in done.found()] == ["outcome-diverged"]


def test_runs_that_overlap_are_named_as_they_start(desk, trial):
    desk("agents_within.py side_by_side")
    done = trial("returned:run2/restock")
    stocked = {each["task"]: each["content"]["item"] for each in done.baseline_effects()}
    assert (done.status, stocked) == (0, {"restock": "first", "run2/restock": "second"})
    assert not done.history("baseline-1")["lives"][0]["states"]


def test_a_call_that_dbos_replays_is_not_counted_again(desk, trial):
    desk("agents_within.py pydantic_ai_in_dbos", services={}, tools={"escalate": {"stub": True}})
    done = trial("saved:escalate")
    assert (done.status, done.results["reach"]["effects"]) == (0, {"tool": 1})
    assert tasks_of(done, run="trial-1") == ["legal__model.request"]


def test_a_call_in_an_activity_is_not_counted_again_by_its_workflow(desk, trial):
    require_temporal()
    program = "pydantic_ai_in_temporal.py"
    services, stubs = {"flow": {"kind": "temporal"}}, {"escalate": {"stub": True}}
    desk(program, services=services, client=f"python {program} submit", tools=stubs)
    done = trial("before:agent__legal__model_request#2")
    assert (done.status, done.results["reach"]["effects"]) == (0, {"tool": 1})


def test_an_mcp_call_counts_once_through_one_sdk_within_another(desk, trial):
    crm = {"kind": "mcp", "tools": {"create_ticket": {"arguments": {"title": "string"}}}}
    marks = {"create_ticket": "effect"}
    desk("agents_within.py with_mcp", {"CRM": "${crm.url}"}, {"crm": crm}, tools=marks)
    done = trial("before:outer")
    makers = sorted((each["service"], each["task"]) for each in done.baseline_effects())
    assert (done.status, makers) == (
        0,
        [("crm", "create_ticket"), ("crm", "delegate/create_ticket")],
    )


@pytest.mark.parametrize("name", [x for x in RUNTIMES if x.startswith("agents-")])
def test_a_case_gets_its_known_answer(name, project, drill):
    with_one_hash_seed(RUNTIMES[name].folder, project)
    done = drill("--kills", 6, "--fail-fast")
    assert RUNTIMES[name].is_right(ResultFolder(done.out).load_results())
    assert {cause for _, cause in done.found()} <= {"asked-again"}


_TOOLS = """
def get_order(order: str) -> str:
    return "a lamp"

def refund(order: str) -> str:
    return "refunded"
"""
PROJECTS = {
    "OpenAI Agents SDK": """
from agents import Agent, Runner, function_tool
faq, billing = Agent(name="faq"), Agent(name="billing", tools=[function_tool(refund)])
triage = Agent(name="triage", tools=[function_tool(get_order)], handoffs=[faq, billing])
Runner.run_sync(triage, "My lamp broke")
""",
    "Pydantic AI": """
from pydantic_ai import Agent
Agent("openai:gpt-5", tools=[get_order, refund], output_type=int).run_sync("My lamp broke")
""",
    "Google ADK": """
from google.adk import Agent
faq, billing = Agent(name="faq"), Agent(name="billing", tools=[refund])
root_agent = Agent(name="triage", tools=[get_order], sub_agents=[faq, billing])
""",
}


@pytest.mark.parametrize("sdk", PROJECTS, ids=DESKS)
def test_init_explores_every_hand_off_and_marks_the_tools(project, sdk):
    write_project(project / "shop", agent_py=_TOOLS + PROJECTS[sdk])
    if sdk == "Google ADK":
        (project / ".venv").symlink_to(Path(python_with("google_adk")).parents[1])
    done = drillkit("init", project, "--runtime", "process", forked=True)
    assert (done.status, f"shop/agent.py ({sdk})" in done.output) == (0, True), done.output
    marks = YAML(typ="safe").load(project / "scenario.yaml")["tools"]
    assert marks == {"get_order": "read-only", "refund": "effect"}
