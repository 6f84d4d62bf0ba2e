"""A Python and its import path, however they are spelt."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from drilling import write_project
from recording import record

from drillkit.runtimes.host_image import host_mounts


@pytest.fixture
def root(request):
    with tempfile.TemporaryDirectory(dir=request.param) as folder:
        yield Path(folder)


@pytest.mark.parametrize(
    ("root", "through"), [("/tmp", "deep/folder"), ("/var/tmp", "link")], indirect=["root"]
)
def test_a_python_whose_base_path_goes_up_and_down(root, through, engine, project):
    base = Path(sys._base_executable).resolve()
    (folder := root / "deep" / "folder").mkdir(parents=True)
    (root / "deep" / "private.txt").touch()
    (root / "link").symlink_to(folder)
    python = root / through / os.path.relpath(base, folder)
    subprocess.run([base, "-m", "venv", "--without-pip", venv := root / "venv"], check=True)
    (venv / "pyvenv.cfg").write_text(f"home = {python.parent}\n")
    (venv / "bin" / "python").unlink()
    (venv / "bin" / "python").symlink_to(python)
    program = f"""
        import os, sys
        assert ".." in sys.base_prefix and os.listdir("{root}/deep") == ["folder"]
        print("[1]")
    """
    scenario = f"target: {{command: python pipeline.py, python: {venv}/bin/python}}"
    write_project(project, pipeline_py=program, scenario_yaml=scenario)
    (run,) = record(project, (), runtime="docker", cold=True)
    assert (run.last.stderr, run.last.result) == ("", [1])


def test_what_the_import_path_names_beyond_the_copy_is_imported(runtime, project, tmp_path):
    """Or a swap to the libraries there would run the installed ones, and pass."""
    places = {
        str(tmp_path / "absolute"): "click",
        "../beside": "jinja2",
        "excluded": "psutil",
        "copied": "tenacity",
        f"../{project.name}/by-name": "docker",
    }
    for entry, library in places.items():
        project.mkdir(exist_ok=True)
        write_project(project / entry, **{f"{library}_py": "is_named = True"})
    program = f"""
        import json, os
        found = [__import__(each) for each in {[*places.values()]}]
        print(json.dumps([[x.is_named, x.__file__.startswith(os.getcwd())] for x in found]))
    """
    target = {"command": "python pipeline.py", "exclude": ["excluded"]}
    target["env"] = {"PYTHONPATH": os.pathsep.join(places)}
    write_project(project, pipeline_py=program, scenario_yaml=json.dumps({"target": target}))
    for run in record(project, (), (), runtime=runtime):
        assert (run.last.stderr, run.last.result) == ("", [[True, False]] * 3 + [[True, True]] * 2)


def test_the_import_path_of_a_later_input_is_mounted_too(engine, drill, project, tmp_path):
    write_project(tmp_path / "beside", click_py="is_named = True")
    inputs = {"usual": {}, "patched": {"env": {"PYTHONPATH": "../beside"}}}
    scenario = json.dumps({"target": {"command": "python pipeline.py"}, "inputs": inputs})
    program = "import click, json; print(json.dumps([hasattr(click, 'is_named')]))"
    write_project(project, pipeline_py=program, scenario_yaml=scenario)
    done = drill("--runtime", "docker", "--no-audit")
    runs = (done.history(name) for name in ("baseline-1", "baseline-1-path-2"))
    assert [each["lives"][0]["result"] for each in runs] == [[False], [True]]


def test_no_mount_takes_the_place_of_a_containers_own_tmp(tmp_path):
    assert {*host_mounts([Path("/tmp"), tmp_path])} - {*host_mounts([])} == {tmp_path}
