"""All that a release's manual offers to users still works. Additions are free.

The lists in tests/data/released are never edited. test_formats.py has what the files hold.
"""

import json
import subprocess
import sys

import pytest
from drilling import ENV, drillkit, write_project
from places import DATA
from surface import surface

QUICK = ("--runtime", "process", "--jobs", 1, "--seed", 1)
OFFERS = {
    "http": "url host port",
    "smtp": "host port tls_port",
    "files": "path",
    "sqlite": "path",
    "postgres": "url host port user password database",
    "container": "url host port",
}
PROGRAM = """
    import json, os, urllib.request
    from drillkit.marks import step

    def post(url, body, headers):
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        return json.load(urllib.request.urlopen(request))

    question = {"model": "any", "messages": [{"role": "user", "content": "How much?"}]}
    with step("charge"):
        post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", question, {})
        post(os.environ["API"] + "/charges", {"cents": 5}, json.loads(os.environ["HEADERS"]))
    gateway = os.environ["GATEWAY"]
    assert gateway == "http://" + os.environ["ADDRESS"]
    assert os.environ["OPENAI_BASE_URL"] == os.environ["OPENAI_API_BASE"] == gateway + "/v1"
    assert os.environ["ANTHROPIC_BASE_URL"] == os.environ["ANTHROPIC_API_URL"] == gateway
    assert os.environ["OPENAI_API_KEY"] and os.environ["ANTHROPIC_API_KEY"]
    print(json.dumps({"paid": True}))
"""
CHECK = """
    import json
    def note(run):
        effects = [[x.service, x.method, x.path, x.content, x.node] for x in run.effects]
        with open({file!r}, "a") as file:
            print(json.dumps([run.kills, effects, run.output, run.state, run.states]), file=file)
"""
POLICY = """
    min_coverage: 90%
    max_recovery: 30s
    max_repeated_tokens: 2000
    fail_on: [lossy-field, unowned-merge]
    scenarios:
      export: {min_coverage: 5%, max_recovery: 5m, max_repeated_tokens: 1, fail_on: unread-field}
    waivers:
      - {id: a9f6f6c0dd89, owner: us, reason: known, expires: 2027-03-31, scenario: export}
"""


def shop(folder, headers='{"Idempotency-Key": "k"}', **keys):
    env = {"API": "${api.url}", "HEADERS": headers, "GATEWAY": "${gateway.url}"}
    env["ADDRESS"] = "${gateway.host}:${gateway.port}"
    scenario = {
        "name": "shop",
        "target": {"command": "python shop.py", "env": env},
        "services": {"api": {"kind": "http", "idempotency": "stripe"}},
    }
    return write_project(folder, shop_py=PROGRAM, scenario_yaml=json.dumps(scenario | keys))


def names_in(folder):
    return {each.name for each in folder.iterdir()}


@pytest.mark.quick
def test_commands_flags_scenario_keys_and_imports():
    files = sorted((DATA / "released").iterdir())
    promised = {line for file in files for line in file.read_text().splitlines()}
    assert files
    now = surface()
    # A key that a scenario had to give may become optional, which leaves no line at its place.
    demanding = {line.partition(" requires ")[0] for line in now if " requires " in line}
    relaxed = {
        line
        for line in promised
        if line.startswith("key ") and " requires " in line
        if line.partition(" requires ")[0] not in demanding
    }
    assert sorted(promised - now - relaxed) == []


@pytest.mark.quick
def test_a_pass_its_files_its_variables_and_what_a_check_is_given(project, tmp_path):
    models = {side: {"script": [{"say": "5"}]} for side in ("old", "new")}
    shop(project, checks="checks.py:note", models=models, swap={"from": "old", "to": "new"})
    write_project(project, checks_py=CHECK.format(file=str(tmp_path / "given")))
    done = drillkit("run", project, *QUICK, "--kills", 2, cwd=tmp_path)
    assert done.status == 0, done.output

    (out,) = (tmp_path / "reports").glob("shop-*")
    assert (tmp_path / "reports" / "drillkit.db").exists()
    assert names_in(out) >= {"report.html", "results.json", "audit.json", "contract.json"}
    assert names_in(out / "histories") >= {"baseline-1.json", "trial-1.json"}
    given = [json.loads(line) for line in (tmp_path / "given").read_text().splitlines()]
    charge = ["api", "POST", "/charges", {"cents": 5}, "charge"]
    assert given[0] == [[], [charge], {"paid": True}, None, {}]
    tried = json.loads((out / "results.json").read_text())["trials"][0]["kills"]
    assert tried in [kills for kills, *_ in given]


@pytest.mark.quick
def test_a_gate_that_fails_and_its_files(project, tmp_path):
    done = drillkit("gate", shop(project, headers="{}"), *QUICK, out=tmp_path / "out")
    assert done.status == 1, done.output
    assert names_in(done.out) >= {"report.html", "junit.xml", "summary.md", "gate.json", "shop"}


@pytest.mark.parametrize(("target", "status"), [("{comand: x}", 2), ("{command: python -V}", 3)])
@pytest.mark.quick
def test_the_other_exit_statuses(drill, project, target, status):
    write_project(project, scenario_yaml=f"target: {target}")
    assert drill().status == status


@pytest.mark.parametrize("name", ["drillkit-policy.yaml", "drillkit-policy.yml"])
def test_the_policy_is_found_and_has_its_keys(tmp_path, name):
    (tmp_path / "drills").mkdir()
    for extra, status in (("", 3), ("    unheard_of: 1", 2)):
        (tmp_path / name).write_text(POLICY + extra)
        done = drillkit("gate", "drills", out=tmp_path / "out", cwd=tmp_path)
        assert done.status == status, done.output


def test_what_services_offer(drill, project):
    """The scenario is read before its command is looked for."""
    services = {kind: {"kind": kind} for kind in OFFERS}
    services["files"]["path"], services["sqlite"]["path"] = "out", "shop.db"
    services["container"] |= {"image": "cache", "port": 1}
    words = [f"${{{kind}.{offer}}}" for kind, offers in OFFERS.items() for offer in offers.split()]
    scenario = {"target": {"command": ["no-such-program", *words]}, "services": services}
    write_project(project, scenario_yaml=json.dumps(scenario))
    assert "command not found: no-such-program" in drill().output


def test_the_variables_that_drillkit_reads(project, tmp_path):
    store = str(tmp_path / "absent.db")
    assert store in drillkit("guard", "held", env={"DRILLKIT_GUARD_STORE": store}).output

    words = ("@daily", shop(project), "--webhook", "json")
    done = drillkit("scheduled", *words, cwd=tmp_path, env={"DRILLKIT_WEBHOOK": ""})
    assert (done.status, "variable DRILLKIT_WEBHOOK" in done.output) == (2, True)


@pytest.mark.parametrize(
    ("ini", "options"),
    [
        ("", ["--drillkit", "--drillkit-options=--kills 2"]),
        ("drillkit = true\ndrillkit_options = --kills 2", []),
    ],
)
def test_the_pytest_plugins_options(project, ini, options):
    write_project(shop(project), pytest_ini=f"[pytest]\n{ini}")
    strictly = ["--strict-config", "--strict-markers", "--collect-only", "-q", "-m", "drillkit"]
    command = [sys.executable, "-m", "pytest", *strictly, *options]
    output = subprocess.check_output(command, cwd=project, env=ENV, text=True)
    assert "scenario.yaml::drill" in output
