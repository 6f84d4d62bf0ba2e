"""Engines that share neither files nor a network with the drill that calls them."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import docker
from drilling import eventually, lacking

HOME_THERE = "/run/caller"
"""Where such a drill sees its test's folder. The engine has nothing at that path."""

_APART = f"""
    touch "$OUTSIDE/engine.sock" && mount --bind "$ENGINE" "$OUTSIDE/engine.sock"
    for each in /run /var/lib /dev/shm; do mount -t tmpfs none $each; done
    mkdir {HOME_THERE} && mount --rbind "$OUTSIDE" {HOME_THERE} && cd {HOME_THERE}
    export DOCKER_HOST=unix://{HOME_THERE}/engine.sock TMPDIR={HOME_THERE}/scratch
    exec "${{@//$OUTSIDE/{HOME_THERE}}}"
"""


def apart_from(engine, home):
    """For `Mortal`: new mount and network namespaces, which keep only the engine's socket."""
    if os.geteuid():
        lacking("new namespaces need root")
    socket = engine.api.get_adapter(engine.api.base_url).socket_path
    own = {"OUTSIDE": str(home), "ENGINE": socket, "ITS_SCRATCH": str(home / "scratch")}
    return {
        "through": ["unshare", "--mount", "--net", "bash", "-ec", _APART, "apart"],
        "env": own | {"DRILLKIT_BASE_IMAGE": "drillkit-cli"},
    }


@contextlib.contextmanager
def podman(docker_engine, *images):
    """A Podman service with a store and a network of its own, and these images of Docker's."""
    if not shutil.which("podman") or os.geteuid():
        lacking("no podman, or not root")
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        socket = Path(folder, "podman.sock")
        places = [
            f"--{x}={folder}/{x}" for x in ("root", "runroot", "tmpdir", "network-config-dir")
        ]
        own = [*places, "--network-backend=netavark", "--cgroup-manager=cgroupfs", "--runtime=runc"]
        # All that it starts and mounts ends with its namespaces.
        apart = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        serve = ["podman", *own, "--events-backend=file", "system", "service", "--time=0"]
        env = os.environ | {"TMPDIR": folder}
        with subprocess.Popen([*apart, *serve, f"unix://{socket}"], env=env) as service:
            try:
                client = eventually(docker.DockerClient)(f"unix://{socket}", timeout=600)
                for name in images:
                    _copy(docker_engine, name, ["podman", *own])
                yield client
            finally:
                service.kill()


def _copy(docker_engine, name, podman):
    """Flat, since saving each layer takes several times as long."""
    container = docker_engine.containers.create(name, entrypoint=["true"])
    config = docker_engine.images.get(name).attrs["Config"]
    changes = [f"--change=ENV {each}" for each in config["Env"]]
    changes += [f"--change={x} {json.dumps(config[x])}" for x in ("Entrypoint", "Cmd") if config[x]]
    try:
        with subprocess.Popen(["docker", "export", container.id], stdout=subprocess.PIPE) as files:
            command = [*podman, "import", "--quiet", *changes, "-", f"docker.io/library/{name}"]
            subprocess.run(command, stdin=files.stdout, check=True)
    finally:
        container.remove(v=True)
