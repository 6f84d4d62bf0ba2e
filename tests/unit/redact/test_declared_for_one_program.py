"""A secret is known whichever process, input or side of a swap is given it."""

import pytest
from drilling import write_project

from drillkit.redact import secrets_of
from drillkit.scenario.load import load_project

SECRET = "zq81hd72kq0a"


def test_every_program_is_passed_the_same_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("PLAIN", SECRET)
    text = """
        target: {pass_env: PLAIN, client: c, processes: {a: {command: a}, b: {command: b}}}
        inputs: {one: , two: {env: {A: b}}}
        swap: {env: {A: c}}
    """
    project = load_project(write_project(tmp_path, scenario_yaml=text))
    assert {each.pass_env for each in project.scenario.programs} == {("PLAIN",)}
    assert SECRET in secrets_of(project)


@pytest.mark.parametrize(
    "text",
    [
        "target: {processes: {a: {command: a, workdir: api/src}, b: {command: b}}}",
        "target: {processes: {a: {dockerfile: Dockerfile, build_context: api}, b: {command: b}}}",
        "target: {command: python old.py}\nswap: {command: python api/src/new.py}",
        "target: {graph: 'api/src/flow.py:graph'}",
        "target: {command: python -m api.main}",
        "target: {command: 'uvicorn api.src.main:app'}",
        "target: {command: [sh, -c, 'cd api; python main.py']}",
    ],
)
def test_the_env_file_of_one_program_is_read(tmp_path, text):
    (tmp_path / "api/src").mkdir(parents=True)
    (tmp_path / "api/.env").write_text(f"SHOP_KEY={SECRET}\n")
    assert SECRET in secrets_of(load_project(write_project(tmp_path, scenario_yaml=text)))


@pytest.mark.parametrize(
    ("encoding", "is_known"), [("utf-8-sig", True), ("latin-1", True), ("utf-16", False)]
)
def test_no_inner_env_file_is_refused(tmp_path, encoding, is_known):
    """No loader reads UTF-16 unasked, so the program does not have that key either."""
    (tmp_path / "api").mkdir()
    (tmp_path / "api/.env").write_text(f"SHOP_KEY={SECRET}\r\n# clé\r\n", encoding)
    scenario = write_project(tmp_path, scenario_yaml="target: {command: node api/main.js}")
    assert (SECRET in secrets_of(load_project(scenario))) == is_known
