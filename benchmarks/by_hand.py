"""The loop that a team would write by hand: a new container for each life, two trials at a time.

It has no probe and no judge, so it is a lower bound on what such a loop costs.
"""

import contextlib
import http.server
import shutil
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docker
from docker.types import Mount

from drillkit.runtimes.host_image import ensure_image, host_mounts

LONG_CHAIN = Path(__file__).with_name("long-chain")
REQUESTS = 5


class Api(http.server.ThreadingHTTPServer):
    """Answers every POST, but holds the one at which the target is to be killed."""

    def __init__(self, host, hold_at=None):
        super().__init__((host, 0), _Handler)
        self.keys, self.hold_at = [], hold_at
        self.holding, self.killed = threading.Event(), threading.Event()
        self.url = f"http://{host}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.keys.append(self.headers["Idempotency-Key"])
        if len(self.server.keys) == self.server.hold_at:
            self.server.holding.set()
            self.server.killed.wait()
            return
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def _runs():
    """Gives the call that runs the pipeline, with a kill at that request of its first life."""
    client = docker.from_env()
    image = ensure_image(client)
    paths = host_mounts(map(Path, (sys.executable, sys.prefix, sys.base_prefix)))
    mounts = [Mount(str(path), str(path), "bind", read_only=True) for path in paths]
    network = client.networks.create(f"by-hand-{uuid.uuid4().hex[:8]}", internal=True)

    def life(folder, api, kill):
        container = client.containers.run(
            image,
            [sys.executable, "pipeline.py"],
            environment={"API_URL": api.url},
            working_dir="/job",
            mounts=[*mounts, Mount("/job", folder, "bind")],
            network=network.name,
            detach=True,
        )
        try:
            if kill:
                assert api.holding.wait(120), container.logs()
                container.kill()
            return container.wait()["StatusCode"]
        finally:
            api.killed.set()
            container.remove(force=True)

    def run(hold_at):
        api = Api(network.attrs["IPAM"]["Config"][0]["Gateway"], hold_at)
        kills = (True, False) if hold_at else (False,)
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(LONG_CHAIN / "pipeline.py", folder)
            statuses = [life(folder, api, kill) for kill in kills]
        api.close()
        assert (statuses, len(set(api.keys))) == ([137 * kill for kill in kills], REQUESTS)

    try:
        yield run
    finally:
        network.remove()


def seconds_per_trial(trials):
    with _runs() as run:
        started = time.perf_counter()
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(run, (number % REQUESTS + 1 for number in range(trials))))
        return (time.perf_counter() - started) / trials


def seconds_of_a_cold_run():
    with _runs() as run:
        started = time.perf_counter()
        run(None)
        return time.perf_counter() - started
