"""Drills from namespaces that keep nothing of the engine but its socket."""

import contextlib
import shutil
import signal

import pytest
from drilling import AT_THE_CHARGE, KEYED, UNKEYED, one_node, until, write_project
from far_engines import HOME_THERE, apart_from, podman
from mortal import Mortal
from upstreams import upstream

# The base image has these wheels, so the engine needs no index.
LOCKED = (
    "--no-index\r\n--find-links /wheels\r\nlanggraph\r\nlanggraph-checkpoint-sqlite\r\n-e .\r\n"
)
IMAGE = {"image": "drillkit-cli", "entrypoint": False}
API = {"api": {"kind": "http", "idempotency": "stripe"}}
SECRET = "a-secret-of-the-caller"


@pytest.fixture
def far(tmp_path, project, images):
    with contextlib.ExitStack() as stack:

        def start(*options, command="run", engine=images, env=None):
            apart = apart_from(engine, tmp_path)
            apart["env"] |= env or {}
            options = ["--seed", 1, *["--jobs", 1] * (command != "replay"), *options]
            drill = Mortal(tmp_path, project, *options, command=command, **apart)
            return stack.enter_context(drill)

        yield start


def volumes_of(drill, engine):
    mounts = (x for each in drill.containers(engine) for x in each["Mounts"])
    return {each["Name"] for each in mounts if each["Type"] == "volume"}


def test_a_target_runs_on_the_libraries_of_its_lock_file(far, project, images, tmp_path):
    node = "import shop\nreturn {'charge': post('/charges', {'token': os.environ['SHOP']}%s)}"
    target = {"command": ".venv/bin/python pipeline.py", "pass_env": ["SHOP"]}
    one_node(project, node % "", target=target)
    write_project(project / "src", shop_py="")
    (project / "requirements.txt").write_text(LOCKED)

    running = far("--runtime", "docker", "--kills", 2, env={"SHOP": SECRET})
    running.wait_for(running.histories)
    in_the_engine = [images.api.inspect_container(x["Id"]) for x in running.containers(images)[-1:]]
    drill = running.end()

    assert (drill.status, drill.found()) == (1, [("duplicate-effect", "no-key")])
    assert drill.results["findings"][0]["source"][0]["file"] == "pipeline.py"
    assert drill.results["warm"]
    assert "libraries from requirements.txt" in drill.output
    assert f"{HOME_THERE}/out/report.html" in drill.output
    assert "drillkit.workers.remote" in in_the_engine[0]["Config"]["Entrypoint"]
    stored = [each.read_text() for each in drill.out.rglob("*.json")]
    assert SECRET not in repr([stored, drill.output, in_the_engine])
    until(lambda: not running.leftovers(images))

    shutil.rmtree(drill.out)
    one_node(project, node % ", 'order-1'", target=target)
    gate = far("--runtime", "docker", "--kills", 2, command="gate", env={"SHOP": SECRET}).end()
    assert gate.status == 0
    assert "Installing" not in gate.output


_REACHES_OUT = """
    import subprocess
    connect = f"import socket; socket.create_connection(({os.environ['API']!r}, 80), 1)"
    is_out = not subprocess.run([sys.executable, "-I", "-S", "-c", connect]).returncode
    question = {"model": "m", "messages": [{"role": "user", "content": "Pay?"}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    answer = json.load(urllib.request.urlopen(url, json.dumps(question).encode()))
    return {"is_out": is_out, "said": answer["choices"][0]["message"]["content"]}
"""


def test_only_drillkit_gets_out_and_what_it_records_comes_back(far, project, images, request):
    listener = images.containers.run(
        "drillkit-python", ["python", "-m", "http.server", "80"], detach=True
    )
    request.addfinalizer(lambda: listener.remove(force=True))
    until(lambda: not listener.exec_run("bash -c ': </dev/tcp/127.0.0.1/80'").exit_code)
    listener.reload()
    bridge = listener.attrs["NetworkSettings"]["Networks"]["bridge"]
    with upstream(lambda _: "Yes.", bridge["Gateway"]) as provider:
        model = {"upstream": provider.url, "key_env": "MODEL_KEY", "cassette": "answers.jsonl"}
        target = {"dockerfile": "Dockerfile", "env": {"API": bridge["IPAddress"]}}
        one_node(project, _REACHES_OUT, target=target, models={"main": model}, services={})
        (project / "Dockerfile").write_text("FROM drillkit-langgraph\nWORKDIR /app\nCOPY . .\n")
        kept = project.with_name("kept")
        options = ["--kill", "saved:work", "--show-output", "--keep-workspace", kept]
        drill = far(*options, command="replay", env={"MODEL_KEY": SECRET}).end()

    assert drill.status == 0
    assert drill.history("baseline-1")["lives"][0]["result"] == {"is_out": False, "said": "Yes."}
    assert provider.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    recorded = (project / "answers.jsonl").read_text().splitlines()[1:]
    assert len(recorded) == provider.calls == drill.results["upstream_calls"]
    assert '2 stdout | {"is_out": false' in drill.output
    assert (kept / "trial-1/after-life-1/work/checkpoints.db").exists()


def stuck_in_a_trial(far, project, engine):
    stuck = "if start is None: import time; time.sleep(600)"
    one_node(project, UNKEYED, ending=stuck, target=IMAGE | {"timeout": 600})
    running = far(engine=engine)
    running.wait_for(lambda: running.histories("control-0-*"))
    return running, volumes_of(running, engine)


@pytest.mark.parametrize("how", ["ctrl-c", "kill", "kill its container"])
def test_a_drill_that_is_stopped_leaves_nothing(how, far, project, images):
    running, volumes = stuck_in_a_trial(far, project, images)

    if how == "ctrl-c":
        drill = running.end(signal.SIGINT)
        assert (drill.status, drill.results["verdict"]) == (3, "inconclusive")
        assert not running.in_the_engine(images)
    elif how == "kill":
        running.kill_with_its_watchdog()  # Only its container is left to clear up.
    else:
        images.api.kill(running.containers(images)[-1]["Id"])
        drill = running.end()
        assert drill.status == 2
        assert "drillkit's container has ended" in drill.output

    until(lambda: not running.in_the_engine(images))
    assert volumes
    until(lambda: volumes.isdisjoint(each.name for each in images.volumes.list()))
    assert len(running.histories("baseline-*")) >= 3


_COUNTS = """
    import socket
    with socket.create_connection((os.environ["HOST"], int(os.environ["PORT"]))) as cache:
        cache.sendall(b"*2\\r\\n$4\\r\\nINCR\\r\\n$4\\r\\nsent\\r\\n")
        cache.recv(9)
"""


def with_a_redis_container(project):
    env = {"HOST": "${cache.host}", "PORT": "${cache.port}"}
    services = API | {"cache": {"kind": "redis", "image": "drillkit-redis"}}
    one_node(project, f"{_COUNTS}    {KEYED}", target=IMAGE | {"env": env}, services=services)


def test_a_service_in_a_container_is_reached(far, project, images):
    with_a_redis_container(project)
    running = far("--kill", AT_THE_CHARGE, command="replay")
    drill = running.end()
    assert drill.status == 1
    assert "cache" in drill.results["findings"][0]["what"]
    assert not running.in_the_engine(images)


def test_podman_gives_the_verdict_and_is_left_clean(far, project, images):
    with podman(images, "drillkit-cli", "drillkit-redis") as engine:
        with_a_redis_container(project)
        drill = far("--kills", 3, engine=engine).end()
        assert drill.status == 1
        assert "the engine is Podman" in drill.output
        assert "cache" in drill.results["findings"][0]["what"]
        assert all(each["kills_landed"] for each in drill.results["trials"])

        shutil.rmtree(drill.out)
        running, _ = stuck_in_a_trial(far, project, engine)
        running.kill_with_its_watchdog()
        until(lambda: not engine.api.containers(all=True))
        until(lambda: not engine.volumes.list())
        assert [each.name for each in engine.networks.list()] == ["bridge"]


def test_with_no_lock_file_the_message_says_what_would_do(far, project):
    one_node(project)
    drill = far("--runtime", "docker").end()
    assert drill.status == 2
    assert "needs an image, a dockerfile, or a lock file" in drill.output
