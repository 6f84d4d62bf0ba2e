"""A Python in Docker, however its path is spelt."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from drilling import write_project
from recording import record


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
