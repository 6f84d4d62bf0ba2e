"""Twins test something only if both have the job at once."""

import json

from drilling import write_project

ANNOUNCES_ONCE = """
    import os, pathlib, urllib.request
    if not os.path.exists("told"):
        pathlib.Path("told").touch()
        urllib.request.urlopen(os.environ["API"] + "/news", b"{}")
    print("{}")
"""


def test_twins_with_no_step_and_no_write_left_are_skipped(project, drill):
    target = {"command": "python job.py", "probe": False, "env": {"API": "${api.url}"}}
    services = {"api": {"kind": "http", "delivery": "at-most-once"}}
    scenario = json.dumps({"target": target, "services": services})
    write_project(project, job_py=ANNOUNCES_ONCE, scenario_yaml=scenario)
    done = drill("--kill", "received:-:api:POST:/news+twins", command="replay")

    (trial,) = done.results["trials"]
    assert (done.status, trial["verdict"], trial["kills_landed"]) == (3, "skipped", 0)
    assert "No two lives had the job at once, so these were skipped" in done.output
