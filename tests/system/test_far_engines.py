"""Drills from namespaces that keep nothing of the engine but its socket."""

import asyncio
import contextlib
import json
import shutil
import signal
import subprocess
import sys

import docker
import pytest
from drilling import ENV, one_node, until, write_project
from far_engines import HOME_THERE, PLAIN_BASE, apart_from, copy_image, rootless_podman
from filelock import FileLock
from mortal import Mortal
from upstreams import upstream

from drillkit.ownership import sweep
from drillkit.ownership.claim import open_claim
from drillkit.scenario.load import project_for_mapping
from drillkit.workers.remote.image import BASE_VARIABLE, ImageBuilder

SECRET = "a-secret-of-the-caller"

# With no framework, for speed. A child makes the charge.
_SHOP = """
    import os, time
    from pathlib import Path
    from urllib.request import Request, urlopen
    {preamble}
    if Path("begun").exists() and "STICKS" in os.environ:
        time.sleep(600)
    Path("begun").touch()
    if os.fork():
        raise SystemExit(bool(os.wait()[1]))
    urlopen(Request(os.environ["API"] + "/charges", os.getenv("SHOP", "").encode(), {headers}))
"""
_ASKS_A_CONTAINER = 'urlopen(os.environ["FILES"])'
_CHARGED = "applied:-:api:POST:/charges"


def shop(project, preamble="", key=None, env=None, models=None, services=(), **target):
    headers = {"Idempotency-Key": key} if key else {}
    env = {"API": "${api.url}", "PYTHONHASHSEED": "0"} | (env or {})
    target = {"command": "python pipeline.py", "env": env, "timeout": 600} | target
    services = {"api": {"kind": "http", "idempotency": "stripe"}, **dict(services)}
    if _ASKS_A_CONTAINER in preamble:
        env["FILES"], serves = "${files.url}", "python -m http.server 80"
        services["files"] = {"kind": "container", "image": PLAIN_BASE, "port": 80}
        services["files"] |= {"command": serves, "reset": "true"}
    scenario = json.dumps({"target": target, "services": services, "models": models or {}})
    program = _SHOP.format(preamble=preamble, headers=headers)
    write_project(project, pipeline_py=program, scenario_yaml=scenario)


@pytest.fixture
def with_libraries(images, tmp_path, tmp_path_factory, monkeypatch):
    """The plain base with drillkit's libraries. The first test installs them, from an index."""
    behind_a_proxy = {"proxies": {"default": {"ftpProxy": f"http://me:{SECRET}@proxy.test"}}}
    settings = write_project(tmp_path / "docker", config_json=json.dumps(behind_a_proxy))
    project = project_for_mapping({"target": {"command": "true"}}, tmp_path)
    with (
        monkeypatch.context() as patch,
        FileLock(tmp_path_factory.getbasetemp().parent / "libraries.lock"),
        open_claim() as claim,
    ):
        patch.setenv("DOCKER_CONFIG", str(settings))
        patch.setenv("UV_INDEX_OWN_PASSWORD", SECRET)
        patch.setenv(BASE_VARIABLE, PLAIN_BASE)
        builder = ImageBuilder(docker.from_env(timeout=900), claim.join_the_engine(), print)
        return images.images.get(asyncio.run(builder.build(project, None)))


@pytest.fixture
def far(tmp_path, project, images, with_libraries):
    with contextlib.ExitStack() as stack:

        def start(*options, command="run", engine=images, env=None):
            apart = apart_from(engine, tmp_path)
            apart["env"] |= env or {}
            options = ["--seed", 1, *["--jobs", 1] * (command in ("run", "gate")), *options]
            drill = Mortal(tmp_path, project, *options, command=command, **apart)
            return stack.enter_context(drill)

        yield start


def test_the_image_keeps_no_password_of_an_index_or_a_proxy(with_libraries):
    assert SECRET not in repr([with_libraries.attrs, with_libraries.history()])


# The libraries are those of a member, whose folder is not sent along with the lock file.
_WORKSPACE = '[tool.uv.workspace]\nmembers = ["till"]\n'
_PROJECT = '[project]\nname = "{}"\nversion = "1"\nrequires-python = ">=3.11"\n'


def test_a_target_runs_on_the_libraries_of_its_lock_file(far, project, images):
    write_project(project, pyproject_toml=_PROJECT.format("shop") + _WORKSPACE)
    needs = 'dependencies = ["six==1.16.0"]'
    write_project(project / "till", pyproject_toml=_PROJECT.format("till") + needs)
    uv = project.with_name("uv")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", uv, "uv"], check=True)
    subprocess.run([uv / "bin/uv", "lock"], cwd=project, env=ENV, check=True)
    write_project(project / "src", shop_py="")
    preamble = "import shop, six; assert six.__version__ == '1.16.0'"
    target = {"command": ".venv/bin/python pipeline.py", "pass_env": ["SHOP"]}
    shop(project, f"{preamble}; {_ASKS_A_CONTAINER}", **target)

    options = "--runtime", "docker", "--kills", 1
    running = far(*options, env={"SHOP": SECRET})
    drill = running.end()

    assert (drill.status, drill.found()) == (1, [("duplicate-effect", "no-key")])
    assert drill.results["findings"][0]["source"][0]["file"] == "pipeline.py"
    assert drill.results["warm"]
    assert "libraries from uv.lock" in drill.output
    assert f"{HOME_THERE}/out/report.html" in drill.output
    stored = [each.read_text() for each in drill.out.rglob("*.json")]
    assert SECRET not in repr([stored, drill.output])
    until(lambda: not running.leftovers(images))

    shutil.rmtree(drill.out)
    shop(project, preamble, key="order-1", **target)
    gate = far(*options, command="gate", env={"SHOP": SECRET}).end()
    assert gate.status == 0
    assert "Installing" not in gate.output


_REACHES_OUT = """
    import json, subprocess, sys
    connect = f"import socket; socket.create_connection(({os.environ['OUTSIDE']!r}, 80), 1)"
    is_out = not subprocess.run([sys.executable, "-I", "-S", "-c", connect]).returncode
    question = {"model": "m", "messages": [{"role": "user", "content": "Pay?"}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    said = json.load(urlopen(url, json.dumps(question).encode()))["choices"][0]["message"]
    print(json.dumps({"is_out": is_out, "said": said["content"]}), flush=True)
"""


def test_only_drillkit_gets_out_and_what_it_records_comes_back(far, project, images, request):
    listener = images.containers.run(PLAIN_BASE, ["python", "-m", "http.server", "80"], detach=True)
    request.addfinalizer(lambda: listener.remove(force=True))
    until(lambda: not listener.exec_run("bash -c ': </dev/tcp/127.0.0.1/80'").exit_code)
    listener.reload()
    bridge = listener.attrs["NetworkSettings"]["Networks"]["bridge"]
    with upstream(lambda _: "Yes.", bridge["Gateway"]) as provider:
        model = {"upstream": provider.url, "key_env": "MODEL_KEY", "cassette": "answers.jsonl"}
        env = {"OUTSIDE": bridge["IPAddress"]}
        shop(project, _REACHES_OUT, "order-1", env, {"main": model}, image=PLAIN_BASE)
        kept = project.with_name("kept")
        # A cold life's child is killed from a container of the runner's image.
        options = ["--kill", f"{_CHARGED}+child", "--show-output", "--keep-workspace", kept]
        drill = far(*options, command="replay", env={"MODEL_KEY": SECRET}).end()

    assert drill.status == 0
    assert drill.history("baseline-1")["lives"][0]["result"] == {"is_out": False, "said": "Yes."}
    assert provider.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    recorded = (project / "answers.jsonl").read_text().splitlines()[1:]
    assert len(recorded) == provider.calls == drill.results["upstream_calls"]
    assert '2 stdout | {"is_out": false' in drill.output
    assert (kept / "trial-1/after-life-1/work/begun").exists()


_COUNTS = """
    import socket
    with socket.create_connection((os.environ["HOST"], int(os.environ["PORT"]))) as cache:
        cache.sendall(b"*2\\r\\n$4\\r\\nINCR\\r\\n$4\\r\\nsent\\r\\n")
        cache.recv(9)
"""


def test_a_redis_in_a_container_is_watched(far, project):
    env = {"HOST": "${cache.host}", "PORT": "${cache.port}"}
    cache = {"cache": {"kind": "redis", "image": "drillkit-redis"}}
    shop(project, _COUNTS, "order-1", env, services=cache, image=PLAIN_BASE)
    drill = far("--kill", _CHARGED, command="replay").end()
    assert (drill.status, "cache" in drill.results["findings"][0]["what"]) == (1, True)


def test_a_graph_in_a_built_image_is_audited(far, project):
    one_node(project, target={"dockerfile": "Dockerfile"})
    (project / "Dockerfile").write_text("FROM drillkit-langgraph\nWORKDIR /app\nCOPY . .\n")
    done = far(command="audit").end()
    audit = json.loads((done.out / "audit.json").read_text())
    assert (done.status, audit["is_audited"]) == (0, True)
    assert "work" in audit["fields"][0]["writers"]


def stuck_in_a_trial(far, project, engine):
    shop(project, image=PLAIN_BASE, env={"STICKS": "yes"})
    running = far(engine=engine)
    running.wait_for(lambda: len(running.histories("baseline-*")) >= 3)
    mounts = (x for each in running.containers(engine) for x in each["Mounts"])
    return running, {each["Name"] for each in mounts if each["Type"] == "volume"}


@pytest.mark.parametrize("how", ["kill", "kill its container"])
def test_a_drill_that_is_killed_leaves_nothing(how, far, project, images, monkeypatch):
    running, volumes = stuck_in_a_trial(far, project, images)
    # A clone of its machine sees no process for it, and must still leave it be.
    monkeypatch.setattr(sweep, "is_abandoned", lambda x: x.startswith(f"{running.process.pid}_"))
    assert not sweep.sweep(sweep.is_of_the_dead, sweep.in_the_engine)

    if how == "kill":
        running.kill_with_its_watchdog()  # Only its container is left to clear up.
    else:
        images.api.kill(running.containers(images)[-1]["Id"])
        drill = running.end()
        assert drill.status == 2
        assert "drillkit's container has ended" in drill.output

    until(lambda: not running.in_the_engine(images))
    assert volumes
    until(lambda: volumes.isdisjoint(each.name for each in images.volumes.list()))


def test_ctrl_c_leaves_nothing_and_the_drill_can_be_continued(far, project, images):
    # A renewed credential is no change to what is drilled.
    sticks = "'old' in os.environ['SHOP_TOKEN'] and os.environ.update(STICKS='yes')"
    shop(project, sticks, image=PLAIN_BASE, pass_env=["SHOP_TOKEN"])
    running = far("--kills", 1, env={"SHOP_TOKEN": "the-old-token"})
    running.wait_for(lambda: len(running.histories("baseline-*")) >= 3)
    runner = images.api.inspect_container(running.containers(images)[-1]["Id"])
    assert "drillkit.workers.remote" in runner["Config"]["Entrypoint"]
    assert "the-old-token" not in repr(runner)
    drill = running.end(signal.SIGINT)
    assert (drill.status, drill.results["verdict"]) == (3, "inconclusive")
    assert not running.in_the_engine(images)

    drill = far("--kills", 1, "--continue", env={"SHOP_TOKEN": "the-new-token"}).end()
    assert (drill.status, drill.found()) == (1, [("duplicate-effect", "no-key")])
    assert "Checking the unfinished drill" in drill.output


def test_rootless_podman_gives_the_verdict_and_is_left_clean(far, project, with_libraries):
    with rootless_podman() as engine:
        copy_image(with_libraries, engine, PLAIN_BASE)
        shop(project, _ASKS_A_CONTAINER)
        write_project(project, requirements_txt="--no-index")
        options = "--runtime", "docker", "--kill", _CHARGED
        drill = far(*options, command="replay", engine=engine).end()
        assert (drill.status, drill.found()) == (1, [("duplicate-effect", "no-key")])
        assert "the engine is Podman" in drill.output
        assert "Installing drillkit's" not in drill.output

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
