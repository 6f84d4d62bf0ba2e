"""Nothing gets out, nothing of the user's changes, and no secret is stored."""

import json
import signal
import socket
import subprocess
import sys

import pytest
from drilling import ENV, eventually, one_node, write_project
from recording import record

from drillkit.ownership.names import DRILL_LABEL


def plain_target(project, program, **keys):
    """With no graph, for speed. Its one keyed request gives it points."""
    request = "Request(os.environ['API'], b'{}', {'Idempotency-Key': 'k'})"
    header = f"import os\nfrom urllib.request import Request, urlopen\nurlopen({request})\n"
    target = {"command": "python pipeline.py", "env": {"API": "${api.url}"}} | keys.pop(
        "target", {}
    )
    scenario = {"target": target, "services": {"api": {"kind": "http", "idempotency": "stripe"}}}
    write_project(project, pipeline_py=program, scenario_yaml=json.dumps(scenario | keys))
    (project / "pipeline.py").write_text(header + (project / "pipeline.py").read_text())


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield f"127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "call",
    [
        "import socket; socket.create_connection(ADDRESS.split(':'))",
        "urlopen(f'http://{ADDRESS}/')",
        "import subprocess; subprocess.run(['curl', '-s', f'http://{ADDRESS}/'])",
    ],
    ids=["socket", "urllib", "curl"],
)
def test_an_undeclared_address_is_refused_and_named(drill, project, runtime, listener, call):
    plain_target(project, f"ADDRESS = {listener!r}\ntry:\n    {call}\nexcept OSError:\n    pass\n")
    done = drill("--runtime", runtime)
    assert (done.status, done.codes()) == (3, {"refused"})
    assert f'expect_refused: ["{listener}"]' in done.output


@pytest.mark.quick
def test_a_datagram_is_refused_when_it_is_sent_and_not_before(project):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.setblocking(False)
        host, port = server.getsockname()
        program = f"""
            import socket
            asking, sending = (socket.socket(type=socket.SOCK_DGRAM) for _ in "ab")
            asking.connect(("elsewhere.test", 9))
            sending.connect({(host, port)})
            print(asking.getsockname()[0])
            sending.send(b"metric")
        """
        plain_target(project, program)
        (run,) = record(project, ())
        assert (run.last.refused, run.last.stdout) == ((f"{host}:{port}",), "127.0.0.1\n")
        with pytest.raises(BlockingIOError):
            server.recv(10)


def test_an_expected_refusal_does_not_spoil_the_verdict(drill, project):
    program = """
        import socket
        try:
            socket.create_connection(("metrics.test", 8125))
        except socket.gaierror as error:
            assert "drillkit refused" in str(error)
        own = socket.create_server(("127.0.0.1", 0))
        socket.create_connection(own.getsockname())
    """
    plain_target(project, program, expect_refused=["metrics.*"])
    assert drill().status == 0


def test_the_users_folder_cannot_be_written_to(drill, project, runtime):
    plain_target(project, f"open('link', 'w').write('new')\nopen({str(project / 'stray')!r}, 'w')")
    (project / "data").write_text("old")
    (project / "link").symlink_to(project / "data")
    assert drill("--runtime", runtime).codes() == {"baseline-failed"}
    assert (project / "data").read_text() == "old"
    assert not (project / "stray").exists()


@pytest.mark.quick
def test_the_environment_is_passed_by_name_and_secrets_are_not_stored(drill, project):
    node = """
        assert "NOT_NAMED" not in os.environ
        print("using", os.environ["VENDOR"], os.environ["SHOP_API_KEY"], file=sys.stderr)
        body = {"password": "body-secret", "vendor": os.environ["VENDOR"]}
        post("/logins?token=query-secret", body)
        return {"note": "Bearer bearer-secret", "again": "was body-secret"}
    """
    one_node(
        project, node, target={"pass_env": "VENDOR", "env": {"SHOP_API_KEY": "scenario-secret"}}
    )
    done = drill("--fail-fast", env={"VENDOR": "passed-secret", "NOT_NAMED": "1"})
    assert done.status == 1
    assert "\nFound duplicate-effect in work, at pipeline.py:" in done.output
    stored = done.output + "".join(file.read_text() for file in done.out.rglob("*.*"))
    assert "[redacted" in stored
    assert "-secret" not in stored


def test_the_target_sees_the_probe_but_not_drillkit_and_keeps_its_sitecustomize(drill, project):
    program = """
        import builtins, sys
        assert builtins.customised
        assert not any(name.partition(".")[0] == "drillkit" for name in sys.modules)
    """
    plain_target(project, program, target={"env": {"API": "${api.url}", "PYTHONPATH": "site"}})
    write_project(project / "site", sitecustomize_py="import builtins; builtins.customised = True")
    assert drill().status == 0


@pytest.mark.parametrize(
    ("survives", "found"),
    [(None, ["home", "kept", "work"]), (["kept"], ["kept"]), (["~/home"], ["home"])],
)
def test_what_survives_a_kill(drill, project, runtime, survives, found):
    program = """
        import json, pathlib, tempfile
        paths = [os.path.expanduser("~/home"), "kept", tempfile.gettempdir() + "/tmp", "work"]
        paths = list(map(pathlib.Path, paths))
        print(json.dumps([path.name for path in paths if path.exists()]))
        for path in paths:
            path.touch()
        urlopen(os.environ["API"] + "/last", b"")
    """
    plain_target(project, program, target={"survives": survives})
    done = drill("--runtime", runtime, "--kill", "received:-:api:POST:/last", command="replay")
    assert done.history("trial-1")["lives"][1]["result"] == found


def test_containers_are_sealed_and_an_interrupted_drill_leaves_nothing(engine, project, tmp_path):
    marker = f"MARKER={tmp_path}"
    target = {"command": "sleep 600", "env": dict([marker.split("=", 1)])}
    write_project(project, scenario_yaml=json.dumps({"target": target}))
    command = [
        sys.executable,
        "-m",
        "drillkit",
        "run",
        project,
        "--runtime",
        "docker",
        "--jobs",
        "1",
    ]

    @eventually
    def its_container():
        running = engine.containers.list(filters={"label": DRILL_LABEL}, ignore_removed=True)
        (own,) = [each for each in running if marker in each.attrs["Config"]["Env"]]
        return own

    with subprocess.Popen(command, cwd=tmp_path, env=ENV) as process:
        try:
            container = its_container()
            (network,) = container.attrs["NetworkSettings"]["Networks"]
            assert engine.networks.get(network).attrs["Internal"]
            assert [m["Destination"] for m in container.attrs["Mounts"] if m["RW"]] == [
                "/drillkit/room"
            ]
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 3
    own = {"label": f"{DRILL_LABEL}={container.labels[DRILL_LABEL]}"}
    assert engine.containers.list(all=True, filters=own) == engine.networks.list(filters=own) == []
