"""Libraries with no bytecode are compiled once, and the cache never changes what runs."""

import asyncio
import json
import os
import subprocess
import sys

import jinja2
import pytest
from drilling import drillkit, write_project

from drillkit.options import Options
from drillkit.ownership import cache
from drillkit.records.history import Trial
from drillkit.report.template_cache import TemplateCache
from drillkit.runtimes.bytecode import bytecode_folder
from drillkit.scenario.load import load_project
from drillkit.workers.pool_setup import open_local_pool
from drillkit.workspace.template import Selection

MODULES = [f"part{number}" for number in range(25)]
PROGRAM = f"""
    import json, sys
    compiled = []
    sys.addaudithook(lambda event, args: event == "compile" and compiled.append(str(args[1])))
    import own, {", ".join(MODULES)}
    compiled = [name.rpartition("/")[2][:-3] for name in compiled if name.endswith(".py")]
    assert part7.value.__code__.co_filename == part7.__file__
    print(json.dumps([compiled, part7.value()]))
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "drillkit"


@pytest.fixture
def installed(tmp_path, project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    folder = next(tmp_path.glob("venv/lib/*/site-packages"))
    for name in MODULES:
        (folder / f"{name}.py").write_text(f"def value(): return '{name} before'")
    target = {"command": "python pipeline.py", "python": str(tmp_path / "venv/bin/python")}
    scenario = json.dumps({"target": target})
    write_project(project, pipeline_py=PROGRAM, own_py="KEY = 'hush'", scenario_yaml=scenario)
    return folder


def cold_runs(project, runtime, *changes):
    """What a run compiled and got, after each of these changes."""

    async def main():
        options, results = Options(out=project.parent / "out", runtime=runtime, jobs=1), []
        async with open_local_pool(load_project(project), options, b"") as pool:
            for change in changes:
                change()
                life = (await pool.run(Trial(name="run", hash_seeds=[1]), 60, cold=True)).last
                assert life.exit_status == 0, life.stderr
                results.append(life.result)
        return results

    return asyncio.run(main())


def test_bytecode_is_kept_and_is_never_stale_or_corrupt(root, installed, project, runtime):
    def edit_within_the_second():
        before = (file := installed / "part7.py").stat()
        file.write_text(file.read_text().replace("before", "after!"))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def corrupt():
        (file,) = (x for x in root.glob("*/bytecode/*/*") if b"part3 before" in x.read_bytes())
        file.write_bytes(file.read_bytes().replace(b"before", b"broken"))

    assert cold_runs(project, runtime, int, edit_within_the_second, corrupt) == [
        [["own", *MODULES], "part7 before"],
        [["own", "part7"], "part7 after!"],
        [["own", "part3", "part7"], "part7 after!"],
    ]
    assert root.stat().st_mode & 0o777 == 0o700
    assert not any(b"hush" in x.read_bytes() for x in root.glob("*/bytecode/*/*"))
    assert not list(installed.rglob("*.pyc"))


def test_a_rebuilt_image_has_its_bytecode_and_another_project_has_not(root, project, images):
    name = f"drillkit-cached-{project.parent.name.lower()}".strip("_-") + ":test"
    parts = {f"{x}_py": f"def value(): return '{x}'" for x in MODULES}
    context = write_project(project.parent / "image/site-packages", **parts).parent
    write_project(context / "app", pipeline_py=PROGRAM, own_py="")
    scenario = json.dumps({"target": {"image": name, "command": "python pipeline.py"}})
    built = []

    def build():
        lines = "COPY . /opt", "ENV PYTHONPATH=/opt/site-packages", "WORKDIR /opt/app"
        own = "FROM drillkit-python", *lines, f"LABEL build={len(built)}-{name}"
        (context / "Dockerfile").write_text("\n".join(own))
        built.append(images.images.build(path=str(context), tag=name, forcerm=True)[0].id)

    def compiles_libraries(folder):
        ((compiled, _),) = cold_runs(write_project(folder, scenario_yaml=scenario), "docker", int)
        return "part7" in compiled

    try:
        build()
        assert compiles_libraries(project)
        build()
        assert not compiles_libraries(project)
        assert compiles_libraries(project.parent / "other")
    finally:
        for each in built:
            images.images.remove(each)


def test_a_shelf_goes_once_it_is_empty_and_has_not_been_used_for_a_day(root):
    shelves = {x: bytecode_folder(x) for x in ("empty", "full", "wanted", "recent")}
    cache.keep(shelves["full"] / "file", b"")
    for name in ("empty", "full", "wanted"):
        os.utime(shelves[name], (0, 0))
    bytecode_folder("wanted")
    assert {name for name, each in shelves.items() if each.exists()} == shelves.keys() - {"empty"}


def test_a_container_cannot_write_to_the_cache(root, installed, project, engine):
    writes = "import os; print(int(os.statvfs('/drillkit/bytecode').f_flag & os.ST_RDONLY))"
    write_project(project, pipeline_py=writes)
    assert cold_runs(project, "docker", int) == [1]


@pytest.mark.parametrize("spoil", ["a file", "open to others"])
def test_a_drill_does_without_a_cache_that_it_cannot_have(root, installed, project, spoil):
    root.parent.mkdir()
    if spoil == "a file":
        root.touch()
    else:
        root.mkdir()
        root.chmod(0o777)
    assert cold_runs(project, "process", int, int) == [[["own", *MODULES], "part7 before"]] * 2
    assert list(root.parent.rglob("*")) == [root]


def test_what_was_used_longest_ago_goes_first(root):
    folder = cache.shelf("any")
    for name, used in (("a", 3), ("b", 1), ("c", 2)):
        cache.keep(folder / name, b"x" * 100)
        os.utime(folder / name, (used, 0))
    cache.trim(folder, 250)
    assert sorted(each.name for each in folder.iterdir()) == ["a", "c"]


def test_a_kept_template_is_used_only_while_nothing_has_changed(root, tmp_path):
    def render(text, autoescape=False):
        (set_up := tmp_path / "set_up.py").write_text(str(autoescape))
        loader, kept = jinja2.DictLoader({"page": text}), TemplateCache(set_up)
        pages = jinja2.Environment(loader=loader, autoescape=autoescape, bytecode_cache=kept)
        return pages.get_template("page").render(x="<")

    assert render("one {{x}}") == "one <"
    (file,) = root.glob("*/templates/*")
    inode = file.stat().st_ino
    assert (render("one {{x}}"), file.stat().st_ino) == ("one <", inode)
    file.write_bytes(file.read_bytes().replace(b"one ", b"odd "))
    assert render("one {{x}}") == "one <"
    assert render("two {{x}}") == "two <"
    assert render("two {{x}}", autoescape=True) == "two &lt;"


def test_clean_removes_the_cache(root):
    cache.keep(cache.shelf("any") / "file", b"")
    done = drillkit("clean", env={"XDG_CACHE_HOME": str(root.parent)})
    assert f"Emptied the cache in {root}" in done.output
    assert not root.exists()


def test_it_is_none_of_the_users_files_and_none_of_theirs_goes_with_it(root):
    cache.keep(cache.shelf("any") / "file", b"")
    assert list(Selection(root.parent).walk([])) == []

    (root / "notes.txt").touch()
    assert cache.remove_cache()
    assert [each.name for each in root.iterdir()] == ["notes.txt"]
