"""Engines that share neither files nor a network with the drill that calls them."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import docker
from drilling import eventually, lacking

HOME_THERE = "/run/caller"
"""Where such a drill sees its test's folder. The engine has nothing at that path."""
PLAIN_BASE = "drillkit-python"
"""Like the default base, it has pip and venv, and none of drillkit's libraries."""

_APART = f"""
    touch "$OUTSIDE/engine.sock" && mount --bind "$ENGINE" "$OUTSIDE/engine.sock"
    for each in /run /var/lib /dev/shm; do mount -t tmpfs none $each; done
    mkdir {HOME_THERE} && mount --rbind "$OUTSIDE" {HOME_THERE} && cd {HOME_THERE}
    export DOCKER_HOST=unix://{HOME_THERE}/engine.sock TMPDIR={HOME_THERE}/scratch
    exec "${{@//$OUTSIDE/{HOME_THERE}}}"
"""
# What a desktop gives each user: a range of ids, and a way to make tunnels. Its home is in memory,
# since Podman waits for the disk at every step.
_AS_NOBODY = """
    echo nobody:200000:65536 >ids
    for each in /etc/subuid /etc/subgid; do mount --bind ids $each; done
    mount -t tmpfs none /dev/net && mknod -m 666 /dev/net/tun c 10 200
    mkdir home && mount -t tmpfs none home && chown nobody . home
    setpriv --reuid nobody --regid nogroup --clear-groups "$@" &
    wait  # A process that changes its user no longer dies with `unshare`.
"""


def apart_from(engine, home):
    """For `Mortal`: new mount and network namespaces, which keep only the engine's socket."""
    if os.geteuid():
        lacking("new namespaces need root")
    socket = engine.api.get_adapter(engine.api.base_url).socket_path
    own = {"OUTSIDE": str(home), "ENGINE": socket, "ITS_SCRATCH": str(home / "scratch")}
    return {
        "through": ["unshare", "--mount", "--net", "bash", "-ec", _APART, "apart"],
        "env": own | {"DRILLKIT_BASE_IMAGE": PLAIN_BASE},
    }


@contextlib.contextmanager
def rootless_podman():
    """A Podman service with a store and a network of its own."""
    if not all(map(shutil.which, ("podman", "slirp4netns", "newuidmap"))) or os.geteuid():
        lacking("no podman, slirp4netns or newuidmap, or not root")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        address = f"unix://{Path(folder, 'podman.sock')}"
        # All that it starts and mounts ends with its namespaces.
        apart = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-ec"]
        own = ["--storage-driver=overlay", "--network-backend=netavark", "--runtime=runc"]
        own += ["--cgroup-manager=cgroupfs", "--events-backend=file"]
        command = [
            *apart,
            _AS_NOBODY,
            "-",
            "podman",
            *own,
            "system",
            "service",
            "--time=0",
            address,
        ]
        env = dict.fromkeys(("HOME", "TMPDIR", "XDG_RUNTIME_DIR"), f"{folder}/home")
        env["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin"
        with subprocess.Popen(command, cwd=folder, env=env) as service:
            try:
                yield eventually(docker.DockerClient)(address, timeout=600)
            finally:
                service.kill()


def copy_image(image, to, name):
    """Flat, since saving each layer takes several times as long."""
    container = image.client.containers.create(image.id, entrypoint=["true"])
    changes = [f"ENV {each}" for each in image.attrs["Config"]["Env"]]
    try:
        files = container.export()
        to.api.import_image_from_stream(files, f"docker.io/library/{name}", "latest", changes)
    finally:
        container.remove(v=True)
