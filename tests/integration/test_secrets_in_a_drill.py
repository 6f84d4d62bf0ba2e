"""A secret put anywhere in a real drill is in no stored byte."""

import json
import re
import shlex

from drilling import ONE_HASH_SEED, drillkit, write_project
from leaks import MARK, holds

PROGRAM = """
    import base64, json, os, sys, urllib.parse, urllib.request
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, StateGraph

    VENDOR, HOOK = os.environ["VENDOR"], os.environ["HOOK"]

    def work(state):
        body = {
            "blob": base64.b64encode(json.dumps({"by": VENDOR, "cents": 5}).encode()).decode(),
            "hex": sys.argv[2].encode().hex(),
            "stripe_key": "writteninthesource",
        }
        url = f"{os.environ['API']}/hooks/{HOOK}?who={urllib.parse.quote(VENDOR, safe='')}"
        mine = "onlyinaheaderline"
        headers = {"X-Vendor-Auth": mine, "X-Who": sys.argv[2]}
        urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
        print(body, file=sys.stderr)
        return {"note": json.dumps(VENDOR)}

    builder = StateGraph(dict).add_node("sync " + VENDOR, work).add_edge(START, "sync " + VENDOR)
    config = {"configurable": {"thread_id": HOOK}}
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        start = None if saver.get_tuple(config) else {}
        print(json.dumps(builder.compile(saver).invoke(start, config, durability="sync")))
"""
CHECKS = """
    import os
    def once(run):
        assert len(run.effects) == 1, "twice for " + os.environ["VENDOR"]
"""


def test_a_drill_stores_and_prints_no_secret_and_its_replay_works(project, drill, tmp_path):
    env = {"VENDOR": 'é/"passedbythecaller', "HOOK": "partofthepathname"}
    target = {
        "command": "python pipeline.py --api-key givenasanoption",
        "env": {"API": "${api.url}"} | ONE_HASH_SEED,
        "pass_env": list(env),
    }
    scenario = {"target": target, "services": {"api": {"kind": "http"}}, "checks": "checks.py:once"}
    write_project(
        project, pipeline_py=PROGRAM, checks_py=CHECKS, scenario_yaml=json.dumps(scenario)
    )
    done = drill("--kills", 2, "--history", tmp_path / "out" / "drillkit.db", env=env)
    assert {kind for kind, _ in done.found()} == {"duplicate-effect", "check-failed"}

    assert re.search(f"mine = .{MARK}", str(done.results["findings"][0]["excerpts"]))

    replay = shlex.split(done.results["findings"][0]["replay"])
    assert "applied:sync%20redacted-1-:api:POST:/hooks/_" in done.results["point_names"]
    again = drillkit(*replay[1:], out=tmp_path / "out" / "again", env=env, forked=True)
    assert (again.status, again.found()[0][0]) == (1, "duplicate-effect")

    files = [each for each in done.out.rglob("*") if each.is_file()]
    assert {"drillkit.db", "report.html"} <= {each.name for each in files}
    stored = done.output + again.output + "".join(x.read_text("latin-1") for x in files)
    cores = (
        "passedbythecaller partofthepathname givenasanoption writteninthesource onlyinaheaderline"
    )
    assert [core for core in cores.split() if holds(stored, core)] == []
