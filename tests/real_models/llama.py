"""Serves a GGUF file with llama.cpp's server, on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import tenacity

MODELS = Path(__file__).parents[2] / ".models"


@contextlib.contextmanager
def llama_server(model, log_folder):
    """Gives the /v1 base URL once the model is loaded."""
    program = shutil.which("llama-server", path=f"{os.environ['PATH']}:{MODELS / 'llama/bin'}")
    weights, log = MODELS / f"{model}.gguf", log_folder / f"{model}.log"
    assert program and weights.exists(), "run this test with `make test-models`"
    port = _free_port()
    command = [program, "--model", weights, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--threads", "1", "--ctx-size", "2048", "--parallel", "1", "--jinja", "--offline"]
    command += ["--no-cache-prompt"]  # With the cache, temperature 0 does not repeat itself.
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
    try:
        _wait_until_healthy(server, port, log)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(httpx.HTTPError),
    wait=tenacity.wait_fixed(0.2),
    stop=tenacity.stop_after_delay(120),
    reraise=True,
)
def _wait_until_healthy(server, port, log):
    assert server.poll() is None, log.read_text()
    httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).raise_for_status()
