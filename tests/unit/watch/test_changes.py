"""What calls for a new drill, and what for new parents."""

import asyncio
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from drilling import write_project

from drillkit.common.errors import SetupError
from drillkit.runtimes.base import Image
from drillkit.scenario.compose.named_files import files_behind
from drillkit.scenario.load import load_project
from drillkit.watch import stamps, watcher
from drillkit.watch.imports import parents_fit
from drillkit.watch.watch import watching


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *((x, True) for x in ("job.py", "new.txt", "deep/new.py", "scenario.yaml")),
        ("left_out/checks.py", True),
        *((x, False) for x in (".job.py.swp", "job.py~", ".#job.py", "4913", "run.log")),
        *((x, False) for x in ("__pycache__/job.pyc", ".git/index", "left_out/data.csv")),
        *((x, False) for x in ("reports/now/results.json", "answers.jsonl")),
    ],
)
def test_what_counts_as_a_save(project, name, counts):
    scenario = {
        "target": {"command": "python job.py", "exclude": ["left_out", "*.yaml"]},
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


def drill(watch):
    return watch.drill(lambda *_: None, lambda _: None)


def test_what_a_scenario_leads_to_counts_wherever_it_lies(project, tmp_path):
    beside = write_project(tmp_path / "beside", cases_jsonl='{"env": {"A": "1"}}', job_sh="exit 1")
    write_project(project / "left_out/seeds", one_txt="")
    api = "openapi: 3.0.0\npaths: {/a: {$ref: a.yaml}}"
    write_project(project / "left_out", api_yaml=api, a_yaml="post: {responses: {}}")
    scenario = {
        "target": {"command": ["sh", str(beside / "job.sh")], "exclude": ["left_out", ".env"]},
        "inputs": "../beside/cases.jsonl",
        "services": {
            "api": {"kind": "http", "openapi": "left_out/api.yaml"},
            "s3": {"kind": "s3", "buckets": [{"name": "reports", "from": "left_out/seeds"}]},
        },
    }
    write_project(project, scenario_yaml=json.dumps(scenario))
    inside = [".env", "left_out/api.yaml", "left_out/a.yaml", "left_out/seeds/one.txt"]

    with watching(project, {"out": tmp_path / "out", "runtime": "process"}, print) as watch:
        drill(watch)
        write_project(beside, unnamed_txt="")
        assert watch.take_the_changes() == []
        for name in (str(beside / "cases.jsonl"), str(beside / "job.sh"), *inside):
            (project / name).write_text("new")
            assert watch.take_the_changes() == [name]
        (project / "left_out/seeds/two.txt").touch()
        assert watch.take_the_changes() == ["left_out/seeds"]


@pytest.mark.parametrize(
    ("scenario", "name"),
    [
        ("{target: {command: ls}, inputs: ../cases.jsonl}", "cases.jsonl"),
        ("target: {graph: 'job.py:graph'}", "shared.env"),
    ],
)
def test_a_broken_file_outside_the_folder_is_watched_for_its_repair(
    project, tmp_path, scenario, name
):
    write_project(project, job_py="", langgraph_json='{"env": "../shared.env"}')
    write_project(project, scenario_yaml=scenario)
    (tmp_path / name).write_bytes(b"\xff")

    with watching(project, {"out": tmp_path / "out", "runtime": "process"}, print) as watch:
        with pytest.raises(SetupError, match="not UTF-8"):
            drill(watch)
        (tmp_path / name).write_text("")
        assert watch.take_the_changes() == [str(tmp_path / name)]


def test_the_files_that_compose_reads_count(project, tmp_path):
    compose = """
        include: [../more/compose.yaml, {path: [broken.yaml], env_file: ../included.env}]
        services:
          one: {env_file: ../one.env, extends: {file: ../base.yaml, service: base}}
          two: {env_file: [../two.env, {path: ../three.env}], extends: one}
    """
    write_project(project, compose_yaml=compose, broken_yaml="a: [")
    more = f"include: [../{project.name}/compose.yaml]\nservices: {{more: {{env_file: more.env}}}}"
    write_project(tmp_path / "more", compose_yaml=more)

    found = set(map(stamps.key_of, files_behind([project / "compose.yaml"])))

    outside = "one.env two.env three.env included.env base.yaml .env"
    outside += " more/compose.yaml more/more.env more/.env"
    inside = ("compose.yaml", "broken.yaml", ".env")
    assert found == {*(tmp_path / x for x in outside.split()), *(project / x for x in inside)}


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
        SimpleNamespace(host_paths=[packages], platform=Image("", (), (), None, (), project, ""))
    ]
    before = stamps.of_platforms(loaded, programs)
    (tmp_path / "link").hardlink_to(packages / "one.pth")
    (packages / "two.pth").touch()
    assert stamps.changes(before, stamps.of_platforms(loaded, programs)) == {packages / "two.pth"}


def test_an_image_counts_when_it_is_built_anew_and_not_when_it_is_first_seen(
    project, images, monkeypatch
):
    name = f"drillkit-watched-{project.parent.name.lower()}".strip("_-") + ":test"
    scenario = json.dumps({"target": {"image": name}})
    loaded = load_project(write_project(project, scenario_yaml=scenario))
    look, looks = stamps.of_platforms, []

    def build_anew_before_the_third(*args):
        if len(looks) == 2:
            images.images.get("drillkit-langgraph").tag(name)
        looks.append(look(*args))
        return looks[-1]

    monkeypatch.setattr(stamps, "of_platforms", build_anew_before_the_third)
    monkeypatch.setattr(watcher, "_POLL_PLATFORMS_SECONDS", 0)
    try:
        images.images.get("drillkit-redis").tag(name)
        with ThreadPoolExecutor(1) as thread:
            own = watcher.Watcher(project, thread)
            own.follow(loaded, project / "out")
            asyncio.run(asyncio.wait_for(own.change(), 60))
            assert (len(looks), asyncio.run(own.settle())) == (3, [f"the image {name}"])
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
