"""Starts the probe, then runs the sitecustomize that this one shadows."""

import importlib.machinery
import importlib.util
import os
import sys


def _run_shadowed() -> None:
    here = os.path.dirname(__file__)
    elsewhere = [entry for entry in sys.path if entry != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    # The target may start older Pythons as tools, and they inherit its path.
    if "DRILLKIT_PROBE" in os.environ and sys.hexversion >= 0x030A0000:
        importlib.import_module("drillkit_probe.bytecode").install(os.environ["DRILLKIT_PROBE"])
        importlib.import_module("drillkit_probe.start").start()
    _run_shadowed()
