"""The guard and the marks, installed alone as drillkit-guard into the oldest Python."""

import json
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import textwrap
import tomllib
import zipfile

import pytest
from auditing import audit_of
from drilling import drillkit, lacking, write_project
from guarded import Shop
from places import DATA, ROOT
from pythons import pythons

from drillkit.guard import Effects, Record, Store

PACKAGE = "packages/drillkit-guard"
OLDEST = (3, 10)


def build(source, kind, out):
    command = [sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", out]
    subprocess.run(command, cwd=source, check=True)
    (built,) = out.iterdir()
    return built


def pip(python, *words):
    command = [sys.executable, "-I", "-m", "pip", "--python", python, *words]
    return subprocess.check_output(command, text=True)


def run(python, program, folder):
    command = [python, "-I", "-c", textwrap.dedent(program)]
    return json.loads(subprocess.check_output(command, cwd=folder))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """From the sdist, away from the checkout."""
    with tarfile.open(build(ROOT / PACKAGE, "sdist", tmp_path_factory.mktemp("sdist"))) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("unpacked"), filter="data")
    return build(next(folder.iterdir()), "wheel", tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    if OLDEST not in pythons():
        lacking("no Python 3.10 on PATH, in pyenv or in uv")
    folder = tmp_path_factory.mktemp("env")
    subprocess.run([pythons()[OLDEST], "-m", "venv", "--without-pip", folder], check=True)
    pip(folder / "bin/python", "install", "--no-index", wheel)
    return folder / "bin/python"


def test_the_wheel_holds_the_same_source_and_no_file_of_drillkits(wheel, tmp_path):
    source = ROOT / "drillkit"
    files = [*source.glob("guard/*.py"), source / "marks.py", source / "py.typed"]
    for each in (wheel, build(ROOT / PACKAGE, "wheel", tmp_path)):
        with zipfile.ZipFile(each) as archive:
            held = {x: archive.read(x) for x in archive.namelist() if ".dist-info/" not in x}
        assert held == {f"drillkit_guard/{file.name}": file.read_bytes() for file in files}


def test_it_pulls_nothing_and_has_drillkits_version(python):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert pip(python, "list", "--format", "freeze").split() == [f"drillkit-guard=={version}"]


def test_it_opens_what_an_earlier_drillkit_stored_and_drillkit_what_it_stores(python, tmp_path):
    database = sqlite3.connect(tmp_path / "guard.db")
    database.executescript((DATA / "formats/guard-store-1.sql").read_text("utf-8"))
    database.close()
    for name in ("guard-checkpoint-1.json", "contract-1.json"):
        shutil.copy(DATA / "formats" / name, tmp_path)
    program = """
        import json
        from drillkit_guard import Effects, Record, Store
        from drillkit_guard.contract import Contract

        effects = Effects(Store(), "shop/1")
        _, entries = json.load(open("guard-checkpoint-1.json")).values()
        (record := Record.verified(entries)).decided("carrier", "post")
        effects.effect("label", "A4", lambda request, key: "printed")
        print(json.dumps({
            "charge": [*effects.effect("charge", 6, None), effects.key("charge")],
            "mail": f"{effects.once('mail', None)}, {effects.once(('reminder', 2), None)!s}",
            "owner": Contract.load("contract-1.json").owner,
            "entries": record.entries,
        }))
    """
    said = run(python, program, tmp_path)
    assert said["charge"] == [5, "ch_1", "a81fc4c0d85736093d3568201ffd5a95"]
    assert said["mail"] == "sent, may have been sent"
    assert said["owner"] == json.loads((tmp_path / "contract-1.json").read_text())["owner"]
    decisions = Record.verified(said["entries"]).all("decision")
    assert decisions == {"cents": {"value": 2500}, "carrier": {"value": "post"}}
    effects = Effects(Store(tmp_path / "guard.db"), "shop/1")
    assert effects.effect("label", "A5", pytest.fail) == ("A4", "printed")


def test_a_graphs_thread_passes_from_one_name_to_the_other_and_back(wheel, tmp_path):
    """This Python has LangGraph, and with the wheel on its path both names."""
    shop = Shop(tmp_path).crash("pack")
    source = (ROOT / "tests/support/guarded.py").read_text()
    program = f"""
        import json, pathlib, sys
        sys.path.insert(0, {str(wheel)!r})
        exec({source.replace("drillkit.guard", "drillkit_guard")!r})
        shop = Shop(pathlib.Path()).crash("ship", "alone")
        print(json.dumps([shop.charges, "drillkit.guard" in sys.modules]))
    """
    assert run(sys.executable, program, tmp_path) == [[], False]
    assert shop.run("new") == {"log": ["input", "charge:old"]}
    assert shop.decisions() == {"charge": "old", "pack": "alone", "ship": "new"}


PIPELINE = """
    import json, os, urllib.request
    from {guard} import Effects, Store
    from {marks} import step

    def send(request, key):
        return urllib.request.urlopen(os.environ["API"] + "/charges", b"5").status

    @step
    def charge():
        return Effects(Store("guard.db"), "order-1").effect("charge", 5, send).result

    print(json.dumps(charge()))
"""


def test_a_target_is_drilled_alike_under_either_name(python, tmp_path):
    def drilled(python, guard, marks):
        target = {"command": "python pipeline.py", "python": str(python)}
        target["env"] = {"API": "${api.url}", "PYTHONPATH": str(ROOT) * (guard == "drillkit.guard")}
        scenario = json.dumps({"target": target, "services": {"api": {"kind": "http"}}})
        program = PIPELINE.format(guard=guard, marks=marks)
        project = write_project(tmp_path / guard, pipeline_py=program, scenario_yaml=scenario)
        options = ("--runtime", "process", "--seed", 1, "--jobs", 1)
        done = drillkit("run", project, *options, out=tmp_path / f"{guard}-out")
        assert (done.found(), done.codes()) == ([("duplicate-effect", "no-key")], set())
        (finding,) = done.results["findings"]
        return {
            "points": done.results["point_names"],
            "uncompared": done.history("baseline-1")["uncompared"],
            **{key: finding[key] for key in ("source", "why", "fix")},
        }

    alone = drilled(python, "drillkit_guard", "drillkit_guard.marks")
    assert {"before:charge", "step:charge:guard", "step:charge:guard#2"} <= set(alone["points"])
    assert alone["uncompared"] == ["guard.db (checkpoints)"]
    assert "pipeline.py" in str(alone["source"])
    assert alone == drilled(python, "drillkit.guard", "drillkit.marks")


def test_the_audit_sees_the_guard_under_its_own_name(wheel, drill, project, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site-packages")
    program = """
        from drillkit_guard import inspect_index
        from langgraph.graph import START, StateGraph

        def work(state):
            inspect_index([("a", [1, 0])], lambda texts: [[1, 0]])
            return {"step": 1}

        graph = StateGraph(dict).add_node(work).add_edge(START, "work")
    """
    target = {"graph": "pipeline.py:graph", "input": {"step": 0}, "env": {"PYTHONPATH": str(site)}}
    write_project(project, pipeline_py=program, scenario_yaml=json.dumps({"target": target}))
    readiness = json.dumps(audit_of(drill("--no-time-travel", command="audit"))["readiness"])
    assert "inspect_index last found it current" in readiness
