"""Runs the command line in a fork of a process that has imported it, which saves its start-up."""

import multiprocessing
import os
import runpy
import sys
import tempfile

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [f"drillkit.{name}" for name in ("cli", "api")]
    + [f"drillkit.report.{name}" for name in ("progress", "terminal", "files")]
    + ["jsonschema"]
    + [f"matplotlib.{name}" for name in ("style", "figure", "backends.backend_svg")]
)


def _main(words, cwd, env, log):
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(output, stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = words
    runpy.run_module("drillkit", run_name="__main__")


def run_forked(words, cwd, env, seconds):
    """Its exit status, and all that it printed."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        process = _FORKS.Process(target=_main, args=(words, cwd or os.getcwd(), env, log.name))
        process.start()
        try:
            process.join(seconds)
            assert process.exitcode is not None, f"still running:\n{log.read()}"
        finally:
            process.kill()
        return process.exitcode, log.read()
