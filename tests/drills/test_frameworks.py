"""The conformance suite: every adapter is held to the same job, in tests/data/frameworks."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from drilling import ONE_HASH_SEED, SWEEP, python_with, require_temporal, write_project
from places import DATA

PROGRAMS = DATA / "frameworks"
SEAMS = {
    "autogen": ("autogen_agentchat/teams/_group_chat/_chat_agent_container.py", "handle_request"),
    "agent_framework": ("agent_framework/_workflows/_workflow.py", "_run_core"),
    "dbos": ("dbos/_core.py", "invoke_step"),
    "crewai": ("crewai/flow/runtime/__init__.py", "_execute_method"),
    "openai_agents": ("agents/run_internal/tool_execution.py", "_invoke_tool_and_run_post_invoke"),
    "pydantic_ai": ("pydantic_ai/tool_manager.py", "_raw_execute"),
    "google_adk": ("google/adk/agents/base_agent.py", "_run_with_lifecycle"),
}
# In these, the steps are tools, and the agent `clerk` takes a turn before each and at the end.
HAVE_TURNS = ("openai_agents", "pydantic_ai", "google_adk")
TURNS = [
    {"when": "Fulfil", "call": {"name": "price", "arguments": {}}},
    {"when": "price gave", "call": {"name": "charge", "arguments": {}}},
    {"when": "charge gave", "call": {"name": "ship", "arguments": {}}},
    {"when": "ship gave", "say": "Done."},
]
FRAMEWORKS = ["langgraph", "marks", "temporal", *SEAMS]


def model(note, cents):
    rules = [*TURNS, {"when": "Note the price", "say": note}]
    return {"script": rules + [{"when": f"<{x}>", "say": str(y)} for x, y in cents.items()]}


MODELS = {
    "old": model("price 4000", {"price 4000": 4000}),
    "new": model("price 40", {"price 40": 4000, "price 4000": 400000}),
}


def points_of(framework):
    saved = [] if framework in ("marks", "autogen", "pydantic_ai", "temporal") else ["saved"]
    last = "applied:-:flow:ACK:/Order/end" if framework == "temporal" else "exit:run"
    return {
        *(f"{x}:{y}" for x in ("before", "returned", *saved) for y in ("price", "charge", "ship")),
        *("asked:price:chat", "applied:charge:api:POST:/charges", last),
    }


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return request.param


@pytest.fixture
def python(framework):
    return python_with(framework)


@pytest.fixture
def job(project, framework, python):
    def write(env=(), **keys):
        shutil.copytree(PROGRAMS, project, dirs_exist_ok=True)
        target = {
            "command": [python, f"in_{framework}.py"],
            "env": {"API": "${api.url}", **ONE_HASH_SEED, **dict(env)},
        }
        services = {"api": {"kind": "http", "idempotency": "stripe"}}
        if framework == "temporal":
            require_temporal()
            services["flow"] = {"kind": "temporal"}
        scenario = {"target": target, "services": services, "models": MODELS} | keys
        write_project(project, scenario_yaml=json.dumps(scenario))

    return write


# Each of CrewAI's lives imports for seconds, which makes this one drill as long as a hundred
# others. Temporal has twice the points.
@pytest.mark.parametrize(
    "framework", [x for x in FRAMEWORKS if x not in ("crewai", "temporal") or SWEEP]
)
def test_every_kill_is_survived_and_a_swap_is_mapped(job, drill, framework):
    job(swap={"from": "old", "to": "new"})
    # Turns double the points, and each life of DBOS takes seconds to start and stop.
    is_sampled = framework in (*HAVE_TURNS, "dbos") and not SWEEP
    done = drill(*["--kills", 4] * is_sampled)
    results = done.results
    assert (done.status, done.codes()) == (1, set())
    assert {each["blame"] for each in results["findings"]} == {"swap"}
    grades = {each["name"]: each["grade"] for each in results["swap"]["boundaries"]}
    has_the_note = framework in ("autogen", "crewai", *HAVE_TURNS)  # in its state
    first = "review" if has_the_note else "safe"
    expected = {"price": first, "charge": "restart", "ship": "safe", "__end__": "safe"}
    if framework in HAVE_TURNS:
        expected |= {"clerk": first, "clerk#2": "restart", "clerk#3": "safe", "clerk#4": "safe"}
    reasons = {each["name"]: each["reason"] for each in results["swap"]["boundaries"]}
    if is_sampled and reasons["__end__"] == "No swap was tried here.":  # Only a kill tries one.
        expected["__end__"] = "unknown"
    assert grades == expected

    kills = [each for each in results["trials"] if not each["swap"]]
    assert {each["verdict"] for each in kills} == {"pass"}
    assert is_sampled or {each["kills"][0] for each in kills} >= points_of(framework)
    in_flight = 2 if framework == "openai_agents" else 1  # It stores a turn with its tools.
    assert max(x["repeated_nodes"] for x in kills if "+unsaved" not in x["title"]) == in_flight
    assert results["audit"]["is_audited"] is (framework == "langgraph")


def test_a_request_with_no_key_is_blamed_on_its_step(job, trial, framework):
    job({"KEYS": "no"})
    done = trial("returned:charge")
    (finding,) = done.results["findings"]
    assert (finding["cause"], finding["nodes"]) == ("no-key", ["charge"])
    assert set(done.results["point_names"]) >= points_of(framework)


@pytest.mark.parametrize("framework", ["temporal"])
def test_a_model_is_swapped_between_two_jobs(job, trial):
    job(swap={"from": "old", "to": "new"})
    (boundary,) = trial(swap_at="charge").results["swap"]["boundaries"]
    assert (boundary["name"], boundary["grade"]) == ("charge", "restart")


@pytest.mark.parametrize("framework", SEAMS)
def test_a_seam_that_has_moved_is_named_and_the_drill_does_not_pass(
    job, drill, project, framework, python
):
    file, seam = SEAMS[framework]
    package = file.partition("/")[0]
    question = "import sysconfig; print(sysconfig.get_path('purelib'), end='')"
    installed = subprocess.check_output([python, "-c", question], text=True)
    job()
    shutil.copytree(Path(installed, package), project / package)
    (project / file).write_text((project / file).read_text().replace(seam, "moved"))
    done = drill("--kills", 1, "--no-audit")
    # Left to itself, CrewAI can crash in a race with its own background checkpoint.
    assert (done.status, done.codes() - {"baseline-failed"}) == (3, {"probe-problem"})
    assert seam in done.output
