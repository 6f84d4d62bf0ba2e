"""Server programs behind stand-ins."""

import asyncio
import os
import sys

import pytest

from drillkit.common.errors import SetupError
from drillkit.services.programs import reserved_port, run_program

pytestmark = pytest.mark.quick

SERVER = """
import os, socket, sys, time
print(os.getpid(), os.environ.get("A_SECRET"), flush=True)
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
time.sleep(60)
"""


def serve(folder, *argv):
    """Returns what it had printed when it listened."""

    async def run():
        with reserved_port() as port:
            async with run_program("the toy", [*argv, str(port)], folder, "install it") as program:

                async def listens():
                    (await asyncio.open_connection("127.0.0.1", port))[1].close()
                    return program.output

                await program.until(listens)
                return program.output

    return asyncio.run(run())


def test_a_program_gets_no_secrets_and_ends_with_its_block(tmp_path, monkeypatch):
    monkeypatch.setenv("A_SECRET", "hunter2")
    pid, secret = serve(tmp_path, sys.executable, "-c", SERVER).split()
    assert secret == "None"
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_a_program_that_does_not_start_is_quoted(tmp_path):
    with pytest.raises(SetupError, match="the toy exited with status 1:\nno room"):
        serve(tmp_path, sys.executable, "-c", "raise SystemExit('no room')")


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"needs no-such-toy, which is not on .*; install it"):
        serve(tmp_path, "no-such-toy")
