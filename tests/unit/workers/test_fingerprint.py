"""Which changes keep a stopped drill from being continued."""

import json

import pytest
from drilling import write_project

from drillkit.scenario.load import load_project
from drillkit.target.target import Target
from drillkit.workers.fingerprint import fingerprint


@pytest.fixture
def now(tmp_path, project, monkeypatch):
    """With an empty template, as for an image."""
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "usr"))  # as /usr is for Debian's Python
    named = f"{tmp_path}/lib:vendor:../usr/src:../packed.zip"
    passed = {"PYTHONPATH": named, "MODE": "keyed", "SHOP_TOKEN": "first"}
    for name, value in passed.items():
        monkeypatch.setenv(name, value)
    target = {"command": "python -m shop", "pass_env": [*passed], "exclude": ["vendor"]}
    inputs = {"usual": {}, "patched": {"env": {"PYTHONPATH": "../patches"}}}
    scenario = json.dumps({"target": target, "checks": ["checks.py:is_paid"], "inputs": inputs})
    write_project(project, scenario_yaml=scenario, checks_py="def is_paid(run): pass")
    write_project(tmp_path / "lib" / "shop", pay_py="KEYED = True")
    for folder in (project / "vendor", tmp_path / "patches", tmp_path / "usr/src"):
        write_project(folder, till_py="KEYED = True")
    (tmp_path / "packed.zip").touch()
    loaded = load_project(project / "scenario.yaml")
    builds = [Target.resolve(loaded, new=False)]
    return lambda: fingerprint(loaded, tmp_path / "template", builds)


@pytest.mark.parametrize(
    ("file", "matters"),
    [
        ("lib/shop/pay.py", True),
        ("my próject/checks.py", True),
        ("my próject/vendor/till.py", True),
        ("patches/till.py", True),
        ("usr/src/till.py", True),
        ("packed.zip", True),
        ("lib/shop/notes.md", False),
    ],
)
def test_code_outside_the_copy(now, tmp_path, file, matters):
    before = now()
    (tmp_path / file).write_text("KEYED = False")
    assert (now() != before) == matters


@pytest.mark.parametrize(("name", "matters"), [("MODE", True), ("SHOP_TOKEN", False)])
def test_a_passed_variable(now, monkeypatch, name, matters):
    before = now()
    monkeypatch.setenv(name, "second")
    assert (now() != before) == matters
