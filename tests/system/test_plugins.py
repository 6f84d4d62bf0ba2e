"""A service and a fault from another package: that of scenarios/plugin, really installed."""

import json
import shutil
import subprocess
import sys

import pytest
from drilling import EXAMPLES, drillkit, write_project

EXAMPLE = EXAMPLES / "plugin"
OPTIONS = ["--runtime", "process", "--seed", 1, "--no-audit"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The variables with which drillkit finds the package."""
    place = tmp_path_factory.mktemp("installed")
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", place, *offline]
    subprocess.run([*pip, EXAMPLE / "drillkit-printer"], check=True)
    return {"PYTHONPATH": f"{place}:{EXAMPLES.parent}"}


def test_its_fault_finds_the_damage_and_the_report_opens_without_it(installed, tmp_path):
    done = drillkit("run", EXAMPLE / "faulty.yaml", *OPTIONS, out=tmp_path, env=installed)

    assert (done.status, done.found()) == (1, [("duplicate-effect", "slow-reply")]), done.output
    (finding,) = done.results["findings"]
    assert "was printed" in finding["what"]
    assert finding["where"].startswith("Kept waiting when PRINT /labels")
    assert finding["fix"].startswith("After a timeout, ask")
    assert "Life that waited" in (tmp_path / "report.html").read_text()

    assert drillkit("report", tmp_path).status == 0
    assert "a fault whose package is not installed" in (tmp_path / "report.html").read_text()


def test_the_repaired_twin_passes(installed, tmp_path):
    done = drillkit("run", EXAMPLE / "repaired.yaml", *OPTIONS, out=tmp_path, env=installed)

    assert done.status == 0, done.output
    assert [each["fault"] for each in done.results["trials"]].count("slow-reply") == 1


def test_a_plain_kill_gets_the_services_own_advice(installed, project, tmp_path):
    shutil.copytree(EXAMPLE, project)
    write_project(project, faulty_py="import client; client.ask('PRINT parcel-7'); print('{}')")
    options = ["--runtime", "process", "--kill", "applied:-:shipping:PRINT:/labels"]
    done = drillkit(
        "replay", project / "faulty.yaml", *options, out=tmp_path / "out", env=installed
    )

    (finding,) = done.results["findings"]
    assert (finding["fix"], finding["declaration"]) == (
        "Ask the printer with HAS before each PRINT.",
        "",
    )


def test_its_service_answers_a_hard_coded_host(installed, project, tmp_path):
    program = """
        import socket
        with socket.create_connection(("labels.test", 9100)) as printer:
            printer.sendall(b"PRINT parcel-7\\n")
            printer.recv(3)
        print("{}")
    """
    services = {"shipping": {"kind": "printer", "hosts": "labels.test"}}
    scenario = json.dumps({"target": {"command": "python job.py"}, "services": services})
    write_project(project, job_py=program, scenario_yaml=scenario)
    done = drillkit("run", project, *OPTIONS, "--kills", 1, out=tmp_path / "out", env=installed)
    assert [each["content"] for each in done.baseline_effects()] == ["parcel-7"]


def test_its_keys_are_checked_as_drillkits_own_are(installed, project, tmp_path):
    services = {"shipping": {"kind": "printer", "lables": 3}}
    scenario = {"target": {"command": "true"}, "services": services, "faults": ["slow-repl"]}
    write_project(project, scenario_yaml=json.dumps(scenario))

    refusal = drillkit("run", project, out=tmp_path / "out", env=installed).output
    assert "unknown key 'lables'; did you mean 'labels'?" in refusal
    assert "unknown key 'slow-repl'; did you mean 'slow-reply'?" in refusal
    assert "unknown kind 'printer'" in drillkit("run", project, out=tmp_path / "out").output
    assert '"PrinterService"' in drillkit("schema", env=installed).output


@pytest.mark.parametrize(
    ("entry", "module", "message"),
    [
        ("extra", "import nothing_like_this", "cannot load extra, of drillkit.services, from"),
        ("extra", "SERVICE = 1", "SERVICE in addition is not a Kind"),
        ("extra", "from drillkit.services.kinds.files import SERVICE", 'Literal["extra"]'),
        ("Extra", "", "addition needs a name of a-z"),
        ("http", "", "both add http to drillkit.services"),
    ],
)
def test_a_broken_package_is_named(project, tmp_path, entry, module, message):
    write_project(project, addition_py=module, scenario_yaml="target: {command: 'true'}")
    write_project(
        project / "addition-1.dist-info",
        entry_points_txt=f"[drillkit.services]\n{entry} = addition",
    )
    (project / "addition-1.dist-info" / "METADATA").write_text("Name: addition\nVersion: 1\n")
    env = {"PYTHONPATH": f"{project}:{EXAMPLES.parent}"}
    done = drillkit("run", project, out=tmp_path / "out", env=env)
    assert (done.status, message in done.output) == (2, True), done.output
