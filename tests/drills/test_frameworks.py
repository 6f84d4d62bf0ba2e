"""The conformance suite: every adapter is held to the same job, in tests/data/frameworks."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from drilling import write_project
from places import DATA

pytestmark = pytest.mark.slow

PROGRAMS = DATA / "frameworks"
CREWAI = os.environ.get("CREWAI_PYTHON")  # `make test-crewai` sets it.
SEAMS = {
    "autogen": ("autogen_agentchat/teams/_group_chat/_chat_agent_container.py", "handle_request"),
    "agent_framework": ("agent_framework/_workflows/_workflow.py", "_run_core"),
    "dbos": ("dbos/_core.py", "invoke_step"),
    "crewai": ("crewai/flow/runtime/__init__.py", "_execute_method"),
}
FRAMEWORKS = ["crewai"] if CREWAI else ["langgraph", "marks", "autogen", "agent_framework", "dbos"]


def model(note, cents):
    rules = [{"when": "Note the price", "say": note}]
    return {"script": rules + [{"when": f"<{x}>", "say": str(y)} for x, y in cents.items()]}


MODELS = {
    "old": model("price 4000", {"price 4000": 4000}),
    "new": model("price 40", {"price 40": 4000, "price 4000": 400000}),
}


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return request.param


@pytest.fixture
def job(project, framework):
    def write(env=(), **keys):
        shutil.copytree(PROGRAMS, project, dirs_exist_ok=True)
        target = {
            "command": [CREWAI or sys.executable, f"in_{framework}.py"],
            "env": {"API": "${api.url}", **dict(env)},
        }
        services = {"api": {"kind": "http", "idempotency": "stripe"}}
        scenario = {"target": target, "services": services, "models": MODELS} | keys
        write_project(project, scenario_yaml=json.dumps(scenario))

    return write


def test_every_kill_is_survived_and_a_swap_is_mapped(job, drill, framework):
    job(swap={"from": "old", "to": "new"})
    done = drill()
    results = done.results
    assert (done.status, done.codes()) == (1, set())
    assert {each["blame"] for each in results["findings"]} == {"swap"}
    grades = {each["name"]: each["grade"] for each in results["swap"]["boundaries"]}
    first = "review" if framework in ("autogen", "crewai") else "safe"  # The state has the note.
    assert grades == {"price": first, "charge": "restart", "ship": "safe", "__end__": "safe"}

    kills = [each for each in results["trials"] if not each["swap"]]
    assert {each["verdict"] for each in kills} == {"pass"}
    saved = [] if framework in ("marks", "autogen") else ["saved"]
    assert {each["kills"][0] for each in kills} >= {
        *(f"{x}:{y}" for x in ("before", "returned", *saved) for y in ("price", "charge", "ship")),
        *("asked:price:chat", "applied:charge:api:POST:/charges", "exit:run"),
    }
    assert max(x["repeated_nodes"] for x in kills if "+unsaved" not in x["title"]) == 1
    assert results["audit"]["is_audited"] is (framework == "langgraph")


def test_a_request_with_no_key_is_blamed_on_its_step(job, drill):
    job({"KEYS": "no"})
    done = drill("--kill", "returned:charge", command="replay")
    (finding,) = done.results["findings"]
    assert (finding["cause"], finding["nodes"]) == ("no-key", ["charge"])


@pytest.mark.parametrize("framework", [each for each in FRAMEWORKS if each in SEAMS])
def test_a_seam_that_has_moved_is_named_and_the_drill_does_not_pass(job, drill, project, framework):
    file, seam = SEAMS[framework]
    package = file.partition("/")[0]
    question = "import sysconfig; print(sysconfig.get_path('purelib'), end='')"
    installed = subprocess.check_output([CREWAI or sys.executable, "-c", question], text=True)
    job()
    shutil.copytree(Path(installed, package), project / package)
    (project / file).write_text((project / file).read_text().replace(seam, "moved"))
    done = drill("--kills", 1)
    # Left to itself, CrewAI can crash in a race with its own background checkpoint.
    assert (done.status, done.codes() - {"baseline-failed"}) == (3, {"probe-problem"})
    assert seam in done.output
