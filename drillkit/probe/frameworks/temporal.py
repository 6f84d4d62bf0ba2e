"""Temporal. An activity is a job. The SDK connects in Rust, so it is led to the stand-in here."""

import copy
import functools
import os
import sys
import threading
import time
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from ..adapters import Flow, Framework, Probe, install_hooks
from ..imports import sandboxes

NAME = "Temporal"
SENDER = "drillkit-sender"
"""The header that tells the stand-in which process a connection is of."""
_TICK_SECONDS, _MOST_TICKS = 0.005, 400
_DEADLOCK_SECONDS = 30


def attach_to_the_client(probe: Probe, bridge: ModuleType) -> None:
    connect = bridge.Client.connect

    async def connect_to_the_stand_in(runtime: Any, config: Any) -> Any:
        url, config = urlsplit(config.target_url), copy.copy(config)
        address = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
        config.target_url = "http://{}:{}".format(*probe.stand_in_for(*address) or address)
        config.tls_config = config.api_key = None
        config.http_connect_proxy_config = config.dns_load_balancing_config = None
        probe.tell("tagged", tag=(tag := f"- {os.urandom(8).hex()}"))
        probe.tell("tagged-child", tag=tag, child=os.getpid())
        config.metadata = {**config.metadata, SENDER: tag}
        return await connect(runtime, config)

    bridge.Client.connect = staticmethod(connect_to_the_stand_in)
    probe.at_exit.insert(0, _wait_for_the_core)


def _wait_for_the_core() -> None:
    """A process aborts if one of its threads is still handing over a reply as Python ends."""
    own = {x.ident for x in threading.enumerate() if type(x).__name__ != "_DummyThread"}
    for _ in range(_MOST_TICKS):
        time.sleep(_TICK_SECONDS)
        if sys._current_frames().keys() <= own:
            return


def attach_to_the_worker(probe: Probe, _: ModuleType) -> None:
    activity = sys.modules["temporalio.activity"]

    flow = Flow(probe, NAME, has_state=False)

    async def run(run: Any, worker: Any) -> Any:
        probe.tell("takes-jobs")
        # The SDK breaks a workflow off after 2 s, which mere imports take on a busy machine.
        if getattr(worker._workflow_worker, "_deadlock_timeout_seconds", None):
            worker._workflow_worker._deadlock_timeout_seconds = _DEADLOCK_SECONDS
        for each in worker.config().get("workflows") or ():
            own = getattr(each, "__temporal_workflow_definition", None)
            if own and own.name:
                probe.define(own.name, functools.partial(probe.sources.definition, own.run_fn))
        return await run(worker)

    async def execute(execute: Any, inbound: Any, input: Any) -> Any:
        with flow.job(activity.info().activity_type, [input.fn]):
            return await execute(inbound, input)

    hooks = {
        "temporalio.worker._worker:Worker.run(self)": run,
        "temporalio.worker._activity:_ActivityInboundImpl.execute_activity(input)": execute,
    }
    install_hooks(probe, NAME, hooks)


def keep_out_of_the_sandbox(probe: Probe, importer: ModuleType) -> None:
    """It imports a workflow's modules anew for each run, and forbids files and clocks meanwhile."""
    imports = importer._thread_local_import  # 1.9 has no `Importer.current_importer`.
    sandboxes.append(lambda: imports.maybe_current)


FRAMEWORK = Framework(
    NAME,
    attach={
        "temporalio.bridge.client": attach_to_the_client,
        "temporalio.worker": attach_to_the_worker,
        "temporalio.worker.workflow_sandbox._importer": keep_out_of_the_sandbox,
    },
    packages=("temporalio",),
)
