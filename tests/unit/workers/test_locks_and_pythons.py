"""What takes the place of the caller's Python on an engine that is elsewhere."""

import pytest
from drilling import write_project

from drillkit.common.errors import SetupError
from drillkit.scenario.load import project_for_mapping
from drillkit.workers.remote.locks import find_lock
from drillkit.workers.remote.pythons import needs_a_python, on_one_python


def test_the_nearest_lock_file_of_the_repository_is_taken(tmp_path):
    write_project(tmp_path, requirements_txt="outside")
    drills = write_project(tmp_path / "repository/drills")
    (tmp_path / "repository/.git").mkdir()
    with pytest.raises(SetupError, match="or a lock file"):
        find_lock(drills)

    top = write_project(drills.parent, uv_lock="", pyproject_toml="", requirements_txt="")
    assert {*find_lock(drills).files} == {top / "uv.lock", top / "pyproject.toml"}
    assert find_lock(write_project(drills, requirements_txt="")).file.parent == drills


def test_requirements_bring_what_they_name_but_not_the_project(tmp_path):
    lines = ["-r more/base.txt", "-e .[dev]", ".", "./own-1-py3-none-any.whl", "-f wheels", "a==1"]
    (tmp_path / "requirements.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    write_project(tmp_path / "more", base_txt="-c ../pins.txt\n-r ../requirements.txt")
    write_project(tmp_path / "wheels", a_whl="")
    write_project(tmp_path, pins_txt="", other_txt="")
    (tmp_path / "own-1-py3-none-any.whl").touch()

    files = {str(x.relative_to(tmp_path)): y for x, y in find_lock(tmp_path).files.items()}

    assert files.pop("requirements.txt").decode().split() == " ".join(lines[:1] + lines[3:]).split()
    assert {*files} == {"more/base.txt", "pins.txt", "wheels/a.whl", "own-1-py3-none-any.whl"}


@pytest.mark.parametrize(
    ("target", "there"),
    [
        ({"command": ".venv/bin/python app.py"}, "python app.py"),
        ({"command": "python3.12 app.py"}, "python app.py"),
        ({"command": ".venv/bin/celery worker"}, "celery worker"),
        ({"command": "python app.py", "python": "~/envs/app/bin/python"}, "python app.py"),
        ({"command": "bin/start now"}, "bin/start now"),
        ({"command": "/bin/sh start"}, "/bin/sh start"),
        ({"command": "/opt/bin/python app.py", "image": "app"}, "/opt/bin/python app.py"),
    ],
)
def test_a_program_of_the_callers_environment_is_taken_from_the_locked_one(target, there, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/start").touch()
    moved = on_one_python(project_for_mapping({"target": target}, tmp_path)).scenario.target
    assert (" ".join(moved.command), moved.python) == (there, None)


@pytest.mark.parametrize(
    "swap",
    [
        {"python": "new/bin/python"},
        {"command": "new/bin/python a.py"},
        {"resume": "new/bin/celery worker"},
    ],
)
def test_a_swap_to_another_python_is_refused(swap, tmp_path):
    project = project_for_mapping({"target": {"command": "python a.py"}, "swap": swap}, tmp_path)
    with pytest.raises(SetupError, match=r"several Pythons \(new/bin and the one on PATH\)"):
        on_one_python(project)


@pytest.mark.parametrize("entry", ["../libraries", "{}/libraries", "new/lib"])
def test_a_swap_to_libraries_that_stay_behind_is_refused(entry, tmp_path):
    folder = tmp_path / "project"
    for each in (tmp_path / "libraries", folder / "src", folder / "new/lib"):
        each.mkdir(parents=True)
    (folder / "new/pyvenv.cfg").touch()
    target = {"command": "python a.py", "env": {"PYTHONPATH": f".:src:{folder}/src:/absent"}}
    on_one_python(project_for_mapping({"target": target}, folder))

    swap = {"env": {"PYTHONPATH": entry.format(tmp_path)}}
    with pytest.raises(SetupError, match="is not on that engine"):
        on_one_python(project_for_mapping({"target": target, "swap": swap}, folder))


def test_only_python_with_no_image_needs_a_lock_file(tmp_path):
    targets = [{"command": "python a.py"}, {"command": "node a.js"}, {"image": "app"}]
    needs = [needs_a_python(project_for_mapping({"target": x}, tmp_path)) for x in targets]
    assert needs == [True, False, False]
