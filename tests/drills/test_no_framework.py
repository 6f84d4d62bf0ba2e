"""Marked steps, and programs with no probe."""

import asyncio
import json
import subprocess
import sys

import pytest
from drilling import ONE_HASH_SEED, UNKEYED, one_node, write_project

from drillkit.marks import step


@pytest.mark.quick
def test_outside_a_drill_a_mark_does_nothing():
    @step
    def double(number):
        return 2 * number

    @step("halve")
    async def halve(number):
        return number // 2

    with pytest.raises(KeyError), step("look up"):
        {}[double(2)]
    assert (double.__name__, asyncio.run(halve(double(4)))) == ("double", 4)


@pytest.mark.quick
def test_marks_import_nothing_else_of_drillkit():
    program = "import sys, drillkit.marks; print(*(x for x in sys.modules if 'drillkit.' in x))"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"drillkit.marks\n"


@pytest.mark.parametrize("draft", ["done.json", "done.new"])
def test_a_file_that_is_written_anew_in_place_is_killed_while_empty(draft, drill, project):
    program = f"""
        import json, os, pathlib
        from drillkit.marks import step
        saved = pathlib.Path("done.json")
        done = json.loads(saved.read_text()) if saved.exists() else []
        for name in ["pick", "pack", "weigh", "ship"][len(done):]:
            with step(name):
                done.append(name)
            pathlib.Path("{draft}").write_text(json.dumps(done))
            os.replace("{draft}", saved)
        print(json.dumps(done))
    """
    scenario = {"target": {"command": "python job.py", "env": ONE_HASH_SEED}}
    write_project(project, job_py=program, scenario_yaml=json.dumps(scenario))
    done, is_in_place = drill(), draft == "done.json"
    emptied = [each for each in done.results["point_names"] if each.startswith("emptied")]
    assert emptied == ["emptied:-:done.json", "emptied:-:done.json#2"] * is_in_place
    assert done.found() == [("resume-crashed", "file-emptied")] * is_in_place
    assert done.status == int(is_in_place)


def test_python_with_no_probe_is_drilled_at_the_wire(drill, project):
    one_node(project, UNKEYED, target={"probe": False})
    done = drill("--fail-fast")
    assert done.found() == [("duplicate-effect", "no-key")]
    assert {name.partition(":")[0] for name in done.results["point_names"]} == {
        "received",
        "applied",
    }
    assert "at the wire only" in (done.out / "report.html").read_text()


def test_with_no_probe_and_no_docker_nothing_runs_unasked(drill, project, tmp_path):
    one_node(project, target={"probe": False})
    done = drill("--runtime", "auto", env={"DOCKER_HOST": f"unix://{tmp_path}/none.sock"})
    assert done.status == 2
    assert "--runtime process" in done.output
