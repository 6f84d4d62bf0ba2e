"""`drillkit init`, `doctor` and `schema`."""

import json
import shutil
import venv

import jsonschema
import pytest
from drilling import (
    CASES,
    EXAMPLES,
    drillkit,
    example_files,
    graph_project,
    one_node,
    write_project,
)
from places import ROOT
from ruamel.yaml import YAML

from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import project_of
from drillkit.onboarding.variables import declare


def init(project, *options):
    done = drillkit("init", project, "--runtime", "process", *options)
    print(done.output)
    file = project / "scenario.yaml"
    return done, YAML(typ="safe").load(file) if file.exists() else None


def copy_of(example, project, *files):
    project.mkdir()
    for name in files:
        shutil.copy(EXAMPLES / example / name, project)
    return project


def test_a_graph_with_a_context_from_langgraph_json(project, drill):
    done, scenario = init(copy_of("graph", project, "langgraph.json", "loyalty.py"))

    assert done.status == 0
    assert "Also here: the graph repaired" in done.output
    assert (set(scenario["target"]["input"]), set(scenario["target"]["context"])) == (
        {"euros"},
        {"customer"},
    )
    assert drill("--fail-fast").found() == [("changed-effect", "store-rewritten")]


def test_a_graph_that_wants_its_approval_in_a_list(project, drill):
    copy_of("approvals", project, "expenses.py")
    done, scenario = init(project, "--graph", "expenses.py:faulty")

    assert done.status == 0
    assert scenario["target"]["approvals"][0]["answer"] == [{"type": "accept"}]
    assert "add `idempotency: stripe`" in (project / "scenario.yaml").read_text()
    assert ("duplicate-effect", "before-interrupt") in drill().found()


def test_an_agent_gets_marks_for_its_tools(project):
    _, scenario = init(copy_of("tools", project, "support.py"), "--graph", "support.py:faulty")
    assert scenario["tools"] == {"find_order": "read-only", "add_credit": "effect"}
    assert scenario["guesses"] == ["tools.add_credit", "tools.find_order"]


def test_a_script_with_a_host_a_key_and_files(project, drill):
    node = """
        import requests
        requests.post("https://api.couriers.test/parcels", json={})
        os.makedirs("out", exist_ok=True)
        open("out/label.txt", "w").write(os.environ["DEPOT"])
        return {}
    """
    one_node(project, node, preamble='os.environ["COURIER_KEY"]; os.getenv("UNUSED_URL")')
    (project / "scenario.yaml").unlink()
    (project / ".env").write_text("COURIER_KEY=the-real-key\n")
    done, scenario = init(project)

    assert done.status == 0
    assert scenario["target"]["command"] == "python pipeline.py"
    assert scenario["services"]["couriers"]["hosts"] == ["api.couriers.test"]
    assert scenario["services"]["out"] == {"kind": "files", "path": "out"}
    assert "the-real-key" not in done.output
    assert sorted(each.name for each in project.iterdir()) == [
        ".env",
        "pipeline.py",
        "scenario.yaml",
    ]
    done = drill("--fail-fast")
    assert (done.found(), done.codes()) == ([("duplicate-effect", "no-key")], set())


def test_it_goes_on_from_an_edit_to_a_file_under_the_home(project, trial):
    node = """
        os.makedirs(folder := os.path.expanduser("~/.shop"), exist_ok=True)
        open(folder + "/orders.txt", "a").write(os.environ["DEPOT"] + "\\n")
        return {}
    """
    typed = "target:\n  command: python pipeline.py  # mine\n  env:\n    DEPOT: Oslo\n"
    one_node(project, node)
    (project / "scenario.yaml").write_text(typed)
    done, scenario = init(project)

    assert done.status == 0
    assert (project / "scenario.yaml").read_text().startswith(typed)
    assert scenario["services"] == {"shop": {"kind": "files", "path": "~/.shop"}}
    assert trial("returned:work").found() == [("changed-effect", "file-rewritten")]


def test_it_goes_on_from_a_scenario_yml_and_writes_no_second_one(project):
    program = "from drillkit.marks import step\nwith step('count'): print([1])"
    write_project(project, job_py=program, scenario_yml="target: {command: python job.py}  # mine")
    done = drillkit("init", project, "--runtime", "process")
    assert (done.status, "Going on from" in done.output) == (0, True)
    assert [each.name for each in project.glob("scenario.*")] == ["scenario.yml"]
    assert "# mine" in (project / "scenario.yml").read_text()


def test_a_fastapi_application(project, trial):
    source = """
        import sqlite3
        from fastapi import FastAPI
        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.graph import START, StateGraph
        from pydantic import BaseModel
        class Job(BaseModel):
            job_id: str
            cents: int
        saver = SqliteSaver(sqlite3.connect("jobs.db", check_same_thread=False))
        builder = StateGraph(dict).add_node("work", lambda state: state).add_edge(START, "work")
        graph = builder.compile(saver)
        app = FastAPI()
        @app.post("/jobs")
        def start(job: Job):
            return graph.invoke(dict(job), {"configurable": {"thread_id": job.job_id}})
        @app.post("/jobs/{job_id}/resume")
        def resume(job_id: str):
            return graph.invoke(None, {"configurable": {"thread_id": job_id}})
    """
    done, scenario = init(write_project(project, service_py=source))

    assert done.status == 0
    server = scenario["target"]["server"]
    assert server["recover"]["path"] == f"/jobs/{server['start']['json']['job_id']}/resume"
    assert trial("start:run").found() == [("resume-crashed", "empty-thread")]


def test_a_route_gets_parameters_that_it_accepts(project):
    source = """
        from uuid import UUID
        from fastapi import FastAPI
        from langgraph.checkpoint.memory import MemorySaver
        from langgraph.graph import START, StateGraph
        builder = StateGraph(dict).add_node("work", lambda state: state).add_edge(START, "work")
        app = FastAPI()
        @app.post("/{user}/orders/{order_id}/{job}")
        def start(user: str, order_id: int, job: UUID):
            assert " " in user
            return builder.compile(MemorySaver()).invoke({}, {"configurable": {"thread_id": "a"}})
    """
    done, _ = init(write_project(project, service_py=source))
    assert done.status == 0


def test_a_route_that_starts_no_job_is_not_said_to_work(project):
    source = "from fastapi import FastAPI\napp = FastAPI()\napp.post('/ping')(lambda: {'a': 1})"
    done, _ = init(write_project(project, service_py=source))
    assert (done.status, "it ended, but started no job" in done.output) == (3, True)


@pytest.mark.parametrize("names", [("SMTP_HOST", "MAIL_API_URL"), ("MAIL_API_URL", "SMTP_HOST")])
@pytest.mark.quick
def test_a_mail_server_and_a_mail_api_are_two_services(names, tmp_path):
    draft = Draft("x")
    draft.set("target", "command", to="run")
    for name in names:
        declare(draft, name, {})
    services = project_of(draft, tmp_path).scenario.services
    assert {name: x.kind for name, x in services.items()} == {"mail": "smtp", "mail-api": "http"}


def test_a_dry_run_that_cannot_get_through_leaves_the_reason_in_the_file(project):
    done, scenario = init(copy_of("hosts", project, "billing.py"))
    assert done.status == 3
    assert scenario["services"]["payments"]["routes"] == [
        {"path": "/v1/customers/search", "method": "POST", "read": True}
    ]
    assert "#| KeyError: 'data'" in (project / "scenario.yaml").read_text()


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"notes_py": "print(1)"}, "found no langgraph.json"),
        ({"scenario_yaml": "name: mine"}, "--force replaces it"),
        ({"app_py": "import absent\ngraph = StateGraph(dict)"}, "has no module absent"),
        ({"langgraph_json": '{"graphs": []}'}, "langgraph.json: graphs"),
    ],
)
def test_init_writes_nothing_when_it_cannot_start(files, said, project):
    done, scenario = init(write_project(project, **files))
    assert (done.status, said in done.output) == (2, True)
    assert scenario in (None, {"name": "mine"})


@pytest.mark.quick
def test_the_targets_words_stay_inside_comments():
    draft, hostile = Draft("x"), "a\rchecks: [x.py:y]\u2028b\x85c: d\n\x00e: f"
    draft.heading.append(hostile)
    draft.set("target", "command", to="run", why=hostile)
    assert YAML(typ="safe").load(draft.text()) == {"name": "x", "target": {"command": "run"}}


def test_doctor_names_all_that_a_scenario_lacks(engine, project):
    cache = {"kind": "container", "image": "cache-absent:1", "port": 1}
    target = {"command": "absent-program", "pass_env": ["ABSENT_KEY"], "env": {"API": ""}}
    done = drillkit("doctor", one_node(project, target=target, services={"cache": cache}))

    assert done.status == 2
    missing = [line for line in done.output.splitlines() if line.startswith("missing")]
    assert len(missing) == 3
    for said in (
        "docker pull cache-absent:1",
        "not found: absent-program",
        "ABSENT_KEY is not set",
    ):
        assert said in "".join(missing)


def test_doctor_can_do_without_docker(tmp_path):
    done = drillkit("doctor", env={"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"})
    assert done.status == 0
    assert "optional  Docker" in done.output
    assert "with LangGraph 1." in done.output


@pytest.mark.parametrize(
    ("target", "status", "said"),
    [
        ({"command": "python pipeline.py"}, 0, "with no framework"),
        ({"command": "sh job.sh", "probe": False}, 0, "drilled at the wire"),
        ({"graph": "pipeline.py:graph"}, 2, "has no LangGraph"),
    ],
)
def test_doctor_demands_langgraph_only_for_a_graph(target, status, said, project, tmp_path):
    scenario = json.dumps({"target": target | {"python": ".venv/bin/python"}})
    write_project(project, pipeline_py="", scenario_yaml=scenario)
    venv.create(project / ".venv", symlinks=True)
    done = drillkit("doctor", project, env={"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"})
    assert (done.status, said in done.output) == (status, True)


@pytest.mark.quick
def test_the_published_schema_is_current_and_accepts_every_example():
    published = (ROOT / "docs" / "scenario.schema.json").read_text()
    assert published == drillkit("schema").output, "run: drillkit schema >docs/scenario.schema.json"
    validator = jsonschema.Draft202012Validator(json.loads(published))
    for file in (*example_files("*.yaml"), *CASES.rglob("scenario.yaml")):
        validator.validate(YAML(typ="safe").load(file))
    assert not validator.is_valid({"target": {"comand": "python pipeline.py"}})


def test_what_may_be_a_write_is_not_taken_for_a_read(project):
    program = """
        import requests
        from langchain_core.tools import tool
        def work(state):
            requests.request("POST", "https://hotel.test/guests/7/check-in", json={"fee": 20})
            for name in ("transfer_to_savings", "get_or_create_user", "check_in", "getBalance"):
                tool(name, description=name)(lambda cents: os.environ["DATABASE_URL"]).invoke("1")
        graph = StateGraph(dict).add_node(work).add_edge(START, "work")
    """
    (graph_project(project, program) / "scenario.yaml").unlink()
    (project / ".env.example").write_text("DATABASE_URL=sqlite:////srv/shop.db")
    _, scenario = init(project)

    assert [name for name, mark in scenario["tools"].items() if mark != "effect"] == ["getBalance"]
    assert scenario["services"] == {"hotel": {"kind": "http", "hosts": ["hotel.test"]}}
    assert scenario["target"]["env"]["DATABASE_URL"] == "sqlite:///shop.db"
