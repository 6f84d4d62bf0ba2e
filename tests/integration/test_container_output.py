"""What is kept of all that a container prints."""

import asyncio
import gc
import sys
from pathlib import Path, PurePath

import psutil

from drillkit.common.limits import MAX_OUTPUT_BYTES
from drillkit.ownership.claim import open_claim
from drillkit.runtimes.base import Launch
from drillkit.runtimes.container import DockerRuntime


def lives(folder, scripts):
    async def live(runtime):
        async with runtime.sandbox(folder) as sandbox:
            for script in scripts:
                files = folder / "stdout", folder / "stderr"
                launch = Launch(["/bin/sh", "-c", script], {}, PurePath("/"), *files)
                async with sandbox.start(launch) as life:
                    assert await life.wait() == 0
        runtime.client.close()

    with open_claim() as claim:
        asyncio.run(live(DockerRuntime(claim, folder, [Path(sys.prefix)])))


def test_a_result_is_kept_after_any_amount_of_standard_error(engine, tmp_path):
    flood = f"yes {'x' * 999} | head -c {3 * MAX_OUTPUT_BYTES}"
    lives(tmp_path, [rf"""printf '\377\n{{"done": true}}\n'; ({flood}; echo last) >&2"""])
    assert (tmp_path / "stdout").read_bytes() == b'\xff\n{"done": true}\n'
    errors = (tmp_path / "stderr").read_bytes()
    assert (len(errors), errors[-7:]) == (MAX_OUTPUT_BYTES, b"x\nlast\n")


def test_lives_leave_no_connection_open(engine, tmp_path):
    gc.disable()
    try:
        lives(tmp_path, ["echo hello"])
        before = psutil.Process().num_fds()
        lives(tmp_path, ["echo hello"] * 4)
        assert psutil.Process().num_fds() < before + 4
    finally:
        gc.enable()
