"""A Python in Docker, however its path is spelt."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from drilling import write_project


@pytest.mark.parametrize("through", ["folder", "link"])
def test_a_python_whose_base_path_goes_up_and_down(through, engine, trial, project, tmp_path):
    base = Path(sys._base_executable).resolve()
    (folder := tmp_path / "deep" / "folder").mkdir(parents=True)
    (folder / "private.txt").touch()
    (tmp_path / "link").symlink_to(folder)
    start = folder if through == "folder" else tmp_path / "link"
    python = start / os.path.relpath(base, folder)
    subprocess.run([base, "-m", "venv", "--without-pip", venv := tmp_path / "venv"], check=True)
    (venv / "pyvenv.cfg").write_text(f"home = {python.parent}\n")
    (venv / "bin" / "python").unlink()
    (venv / "bin" / "python").symlink_to(python)
    program = f"""
        import os, sys
        from drillkit.marks import step
        with step("look"):
            assert ".." in sys.base_prefix and os.listdir({str(start)!r}) == []
        print("[1]")
    """
    scenario = f"target: {{command: python pipeline.py, python: {venv}/bin/python}}"
    write_project(project, pipeline_py=program, scenario_yaml=scenario)
    assert trial("returned:look", runtime="docker").status == 0
