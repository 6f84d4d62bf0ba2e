"""What calls for a new drill, and what for new parents."""

import json
import shutil
from types import SimpleNamespace

import pytest
from drilling import write_project

from drillkit.runtimes.base import Image
from drillkit.scenario.load import load_project
from drillkit.watch import stamps
from drillkit.watch.imports import parents_fit


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *((x, True) for x in ("job.py", "new.txt", "deep/new.py", "scenario.yaml", ".env")),
        ("left_out/checks.py", True),
        *((x, False) for x in (".job.py.swp", "job.py~", ".#job.py", "4913", "run.log")),
        *((x, False) for x in ("__pycache__/job.pyc", ".git/index", "left_out/data.csv")),
        *((x, False) for x in ("reports/now/results.json", "answers.jsonl")),
    ],
)
def test_what_counts_as_a_save(project, name, counts):
    scenario = {
        "target": {"command": "python job.py", "exclude": ["left_out", "*.yaml", ".env"]},
        "models": {"main": {"cassette": "answers.jsonl"}},
        "checks": ["left_out/checks.py:check"],
    }
    write_project(project, job_py="", scenario_yaml=json.dumps(scenario))
    loaded, out = load_project(project), project / "reports" / "now"
    before = stamps.of_a_project(loaded, out)

    (project / name).parent.mkdir(parents=True, exist_ok=True)
    (project / name).write_text("new")

    saves = stamps.saves(before, stamps.of_a_project(loaded, out), loaded)
    assert saves == ({project / name} if counts else set())


def test_a_file_that_is_removed_counts(project):
    write_project(project / "deep", helper_py="")
    loaded = load_project(write_project(project, scenario_yaml="target: {command: ls}"))
    before = stamps.of_a_project(loaded, None)
    shutil.rmtree(project / "deep")
    saves = stamps.saves(before, stamps.of_a_project(loaded, None), loaded)
    assert saves == {project / "deep" / "helper.py"}


def test_a_link_into_another_environment_does_not_count_as_an_install(project, tmp_path):
    loaded = load_project(write_project(project, scenario_yaml="target: {command: ls}"))
    packages = write_project(tmp_path / "site-packages", one_pth="")
    programs = [
        SimpleNamespace(host_paths=[packages], platform=Image("", (), (), None, (), project))
    ]
    before = stamps.of_platforms(loaded, programs)
    (tmp_path / "link").hardlink_to(packages / "one.pth")
    (packages / "two.pth").touch()
    assert stamps.changes(before, stamps.of_platforms(loaded, programs)) == {packages / "two.pth"}


def test_an_image_that_is_built_anew_counts(project, images):
    name = f"drillkit-watched-{project.parent.name.lower()}".strip("_-") + ":test"
    scenario = json.dumps({"target": {"image": name}})
    loaded = load_project(write_project(project, scenario_yaml=scenario))
    try:
        images.images.get("drillkit-redis").tag(name)
        before = stamps.of_platforms(loaded, [])
        images.images.get("drillkit-langgraph").tag(name)
        assert stamps.changes(before, stamps.of_platforms(loaded, [])) == {name}
    finally:
        images.images.remove(name)


@pytest.mark.parametrize(
    ("found", "fits"),
    [
        ("uuid numpy A=1 json gevent httpx", True),
        ("numpy uuid A=1 gevent httpx json csv", True),
        ("numpy A=1 json gevent httpx", False),
        ("uuid numpy A=1 json httpx gevent", False),
        ("uuid numpy A=1 json gevent httpx yaml", False),
        ("uuid numpy A=2 json gevent httpx", False),
        ("uuid A=1 numpy json gevent httpx", False),
        ("uuid numpy json gevent httpx", False),
        ("uuid numpy A=1 json gevent httpx B=1", False),
    ],
)
def test_which_imports_the_parents_will_do_for(found, fits):
    def survey(steps):
        words = steps.split()
        return {(0, ""): [["set", *x.split("=")] if "=" in x else ["import", x] for x in words]}

    assert parents_fit(survey("uuid numpy A=1 json gevent httpx"), survey(found)) == fits
