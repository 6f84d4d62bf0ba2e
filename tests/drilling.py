"""Runs the real command line, as a user would."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

CASES = Path(__file__).parent / "cases"
ENV = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "COLUMNS": "400",
}


@dataclass
class Drill:
    status: int
    output: str
    out: Path

    @property
    def results(self):
        return json.loads((self.out / "results.json").read_text())

    def history(self, name):
        return json.loads((self.out / "histories" / f"{name}.json").read_text())

    def codes(self):
        return {doubt["code"] for doubt in self.results["doubts"]}


def drillkit(command, *args, out, cwd=None, env=None):
    done = subprocess.run(
        [sys.executable, "-m", "drillkit", command, "--out", out, *map(str, args)],
        cwd=cwd,
        env=ENV | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
    )
    return Drill(done.returncode, done.stdout, out)


def write_project(folder, **files):
    """`pipeline_py="…"` writes pipeline.py."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(textwrap.dedent(text))
    return folder
