"""When the machine fails, the drill names the cause, and neither passes nor blames the target."""

import asyncio
import contextlib
import os
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading

import pytest
from drilling import ENV, drillkit, lacking
from mortal import faulty_order

from drillkit.common.errors import SetupError
from drillkit.ownership.claim import open_claim
from drillkit.ownership.names import DRILL_LABEL
from drillkit.services.containers import Engine
from drillkit.services.kinds.container import ContainerPool, ContainerService


class EngineRelay(socketserver.ThreadingUnixStreamServer):
    """Stands between a drill and the engine, which other drills go on using."""

    daemon_threads = True

    def __init__(self, path, engine_path):
        super().__init__(path, None)
        self._engine_path, self._open = engine_path, set()

    def finish_request(self, caller, _):
        with socket.socket(socket.AF_UNIX) as engine:
            engine.connect(self._engine_path)
            self._open.add(caller)
            threading.Thread(target=_pour, args=(caller, engine), daemon=True).start()
            _pour(engine, caller)

    def hang_up(self):
        for each in list(self._open):
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


def _pour(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(engine):
    engine_path = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
    # A socket's path has to be short.
    with tempfile.TemporaryDirectory() as folder, EngineRelay(f"{folder}/s", engine_path) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        yield relay
        relay.shutdown()


@pytest.mark.parametrize("manner", [[], ["--cold"]], ids=["warm", "cold"])
@pytest.mark.parametrize("comes_back", [False, True], ids=["for good", "for a restart"])
def test_an_engine_that_goes_away(start, project, engine, relay, manner, comes_back):
    faulty_order(project, sticks="resuming")
    host = {"DOCKER_HOST": f"unix://{relay.server_address}"}
    drill = start("--runtime", "docker", *manner, env=host)
    drill.wait_for(lambda: drill.histories("trial-*"))
    if not comes_back:
        os.unlink(relay.server_address)
    relay.hang_up()
    for each in drill.containers(engine) if comes_back else ():
        with contextlib.suppress(OSError):
            engine.api.kill(each["Id"])
    done = drill.end()

    assert (done.status, "Error: the Docker engine" in done.output) == (2, True)
    assert not (done.out / "results.json").exists()
    drillkit("clean", env={"TMPDIR": str(drill.scratch)})
    assert drill.leftovers(engine) == []


@pytest.mark.parametrize("size", ["4k", "64k"])
def test_a_full_disk_under_the_results(project, tmp_path, size):
    faulty_order(project)
    (disk := tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size={size} tmpfs "$0" && exec "$@"'
    on_a_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk]
    if subprocess.run([*on_a_small_disk, "true"]).returncode:
        lacking("this user cannot mount a small disk")
    command = [sys.executable, "-m", "drillkit", "run", project, "--runtime", "process"]
    done = subprocess.run(
        [*on_a_small_disk, *command, "--out", disk / "out"], env=ENV, capture_output=True, text=True
    )
    assert (done.returncode, "No space left on device" in done.stderr) == (2, True)
    assert f"cannot write {disk}" in done.stderr
    assert "FAIL" not in done.stdout


def test_a_services_container_that_dies_during_a_trial(images):
    async def trial(engine):
        spec = ContainerService(kind="container", image="drillkit-redis", port=6379)
        async with contextlib.aclosing(engine), ContainerPool(spec, engine).lend():
            (own,) = images.containers.list(filters={"label": f"{DRILL_LABEL}={claim.name}"})
            own.kill()
            own.wait()

    with open_claim() as claim, pytest.raises(SetupError, match="drillkit-redis has exited"):
        asyncio.run(trial(Engine(claim)))
