"""No process of a life escapes its faults or outlives it, whoever is killed."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from drilling import ENV, until, write_project

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_OUTPUT_BYTES
from drillkit.runtimes.base import Launch
from drillkit.runtimes.process import ProcessRuntime
from drillkit.runtimes.warm import Forks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

DAEMON = """
import os, signal, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        open("daemon", "w")
        time.sleep(600)
    os._exit(0)
os.wait()
while not os.path.exists("daemon"):
    time.sleep(0.01)
"""


def marked(tmp_path):
    """The state and the parent of each process that has this test's mark in its environment."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"MARK={tmp_path}\0".encode() in (folder / "environ").read_bytes():
                state, parent, *_ = (folder / "stat").read_text().rpartition(")")[2].split()
                found[int(folder.name)] = state, int(parent)
    return found


def live(tmp_path, argv, act):
    async def main():
        env = {"MARK": str(tmp_path), "PATH": os.environ["PATH"]}
        launch = Launch(argv, env, tmp_path, tmp_path / "stdout", tmp_path / "stderr")
        async with (
            ProcessRuntime(tmp_path).sandbox(tmp_path) as sandbox,
            sandbox.start(launch) as life,
        ):
            return await act(life)

    return asyncio.run(main())


@pytest.mark.quick
def test_a_daemon_ends_with_its_life(tmp_path):
    assert live(tmp_path, [sys.executable, "-c", DAEMON + "exit(7)"], lambda x: x.wait()) == 7
    assert marked(tmp_path) == {}


@pytest.mark.quick
def test_a_daemon_is_frozen_thawed_and_killed_with_its_life(tmp_path):
    async def act(life):
        def states():
            return [state for state, _ in marked(tmp_path).values()]

        await asyncio.to_thread(until, (tmp_path / "daemon").exists)
        await life.freeze()
        until(lambda: states() == ["T", "T"])
        await life.thaw()
        until(lambda: states() == ["S", "S"])
        await life.kill()
        return await life.wait(), states()

    assert live(tmp_path, [sys.executable, "-c", DAEMON + "time.sleep(600)"], act) == (-9, [])


def test_only_the_end_of_much_output_is_kept(tmp_path):
    script = "head -c 50000000 /dev/zero; echo last > /dev/stdout; yes | head -1 >&2"
    assert live(tmp_path, ["sh", "-c", script], lambda life: life.wait()) == 0
    assert (tmp_path / "stdout").read_bytes() == b"last\n".rjust(MAX_OUTPUT_BYTES, b"\0")
    assert (tmp_path / "stderr").read_text() == "y\n"  # and `yes` died of SIGPIPE, silently


@pytest.mark.quick
def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(SetupError, match="cannot start no-such-program: No such file"):
        live(tmp_path, ["no-such-program"], lambda life: life.wait())


@pytest.fixture
def stuck_drill(project, tmp_path):
    """Starts a drill, and returns once a process of its target has called `stick`."""
    venv, stuck = tmp_path / "venv", tmp_path / "stuck"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    library = f"""
        import os, signal, subprocess, sys
        def stick():
            subprocess.Popen(["sleep", "600"], start_new_session=os.environ["ESCAPE"] == "yes")
            os.symlink(str(os.getpid()), {str(stuck)!r})
            os.kill(os.getpid(), signal.SIGSTOP)
        if os.environ["WHEN"] == "importing" and "drillkit_probe.forking.parent" in sys.modules:
            stick()
    """
    write_project(next(venv.glob("lib/*/site-packages")), shelf_py=library)
    program = """
        import os, shelf
        from urllib.request import Request, urlopen
        if os.path.exists("started") and os.environ["WHEN"] == "resuming":
            shelf.stick()
        open("started", "w")
        urlopen(Request(os.environ["API"], b"{}", {"Idempotency-Key": "k"}))
    """
    with contextlib.ExitStack() as stack:

        def start(when, *options, escape="yes"):
            env = {"API": "${api.url}", "MARK": str(tmp_path), "WHEN": when, "ESCAPE": escape}
            target = {"command": "python pipeline.py", "python": str(venv / "bin/python")}
            scenario = {
                "target": target | {"env": env, "timeout": 600},
                "services": {"api": {"kind": "http", "idempotency": "stripe"}},
            }
            write_project(project, pipeline_py=program, scenario_yaml=json.dumps(scenario))
            command = [sys.executable, "-m", "drillkit", "run", project, "--runtime", "process"]
            drill = subprocess.Popen(
                [*command, "--jobs", "1", *options],
                cwd=tmp_path,
                env=ENV | {"TMPDIR": str(tmp_path)},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                start_new_session=True,
            )
            stack.enter_context(drill)
            stack.callback(drill.kill)
            until(stuck.is_symlink)
            return drill, int(os.readlink(stuck))

        yield start


@pytest.mark.parametrize(
    "manner", [["resuming"], ["resuming", "--cold"], ["importing"]], ids=" ".join
)
def test_nothing_runs_on_after_drillkit_is_killed(stuck_drill, tmp_path, manner):
    drill, stuck = stuck_drill(*manner)
    assert stuck in marked(tmp_path)
    os.killpg(drill.pid, signal.SIGKILL)
    until(lambda: not marked(tmp_path))


@pytest.mark.parametrize(
    ("options", "number", "escape"),
    [([], "SIGKILL", "yes"), (["--cold"], "SIGKILL", "no"), (["--cold"], "SIGTERM", "yes")],
)
def test_the_death_of_a_supervisor_is_no_finding(stuck_drill, tmp_path, options, number, escape):
    drill, stuck = stuck_drill("resuming", *options, escape=escape)
    os.kill(marked(tmp_path)[stuck][1], signal.Signals[number])
    assert "killed from outside" in drill.communicate()[0]
    assert drill.returncode == 2
    until(lambda: not marked(tmp_path))


@pytest.mark.quick
def test_a_parent_may_still_reply_as_it_is_ended(tmp_path, caplog):
    launch = Launch(["/bin/sleep", "600"], {}, tmp_path, tmp_path / "out", tmp_path / "err")

    async def main():
        async with ProcessRuntime(tmp_path).sandbox(tmp_path) as sandbox:
            await (forks := Forks(sandbox, tmp_path)).hold(launch)
            with next(tmp_path.glob("parent-*/replies")).open("r+b", buffering=0) as replies:
                closing = asyncio.create_task(forks.aclose())
                for _ in range(20):  # once in each turn of the loop
                    replies.write(b"\n")
                    await asyncio.sleep(0)
                await closing

    asyncio.run(main())
    assert caplog.messages == []
