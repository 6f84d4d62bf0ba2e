"""Runs the real command line, as a user would."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
import tenacity
from forked import run_forked
from places import DATA, ROOT
from ruamel.yaml import YAML

EXAMPLES = ROOT / "scenarios"
CASES = DATA / "cases"
ENV = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "COLUMNS": "400",
    "PYTEST_ADDOPTS": "",
}
# The `bench-` targets that run tests set it, for every seed and point where CI takes a few.
SWEEP = "SWEEP" in os.environ
# Most of a small drill is importing the framework, which a parent does for each hash seed.
ONE_HASH_SEED = {"PYTHONHASHSEED": "0"}
HAVE_ENVIRONMENTS = ("crewai", "google-adk")
_LIMIT_SECONDS = 1800

eventually = tenacity.retry(
    stop=tenacity.stop_after_delay(120), wait=tenacity.wait_fixed(0.02), reraise=True
)


@eventually
def until(condition):
    assert condition()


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

    def covered(self):
        """Each point, with the trial that was killed there or stands for it."""
        landed = (each for each in self.results["trials"] if each["kills_landed"])
        return {x: each for each in landed for x in (*each["kills"][:1], *each["stands_for"])}

    def codes(self):
        return {doubt["code"] for doubt in self.results["doubts"]}

    def found(self):
        return [(finding["kind"], finding["cause"]) for finding in self.results["findings"]]

    def baseline_effects(self):
        attempts = self.history("baseline-1")["attempts"]
        return [each for each in attempts if each["disposition"] == "applied"]


def example_files(pattern):
    """But for those of the plugin, which load only with its package: see test_plugins.py."""
    files = (x for x in EXAMPLES.glob(f"*/{pattern}") if x.name != "compose.yaml")
    return sorted(each for each in files if each.parent.name != "plugin")


def python_with(framework):
    if (name := framework.replace("_", "-")) not in HAVE_ENVIRONMENTS:
        return sys.executable
    if not (python := Path(sys.prefix, name, "bin", "python")).exists():
        lacking(f"no environment with {name}; `make test-{name}` makes it")
    return str(python)


def require_temporal():
    if not (shutil.which("temporal") and importlib.util.find_spec("temporalio")):
        lacking("no temporal on the PATH, or no temporalio; `make .venv/clients` installs that")


def lacking(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def drillkit(command, *args, out=None, cwd=None, env=None, forked=False):
    """`forked` is quicker, but would hide a fault in how drillkit starts."""
    words = [command, *["--out", str(out)] * bool(out), *map(str, args)]
    forked = forked and "PYTHONPATH" not in (env or {})  # Only a new interpreter reads that.
    env = ENV | (env or {})
    if forked:
        return Drill(*run_forked(words, cwd, env, _LIMIT_SECONDS), out)
    done = subprocess.run(
        [sys.executable, "-m", "drillkit", *words],
        cwd=cwd,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=_LIMIT_SECONDS,
    )
    return Drill(done.returncode, done.stdout, out)


def write_project(folder, **files):
    """`pipeline_py="…"` writes pipeline.py."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(textwrap.dedent(text))
    return folder


def with_one_hash_seed(source, folder):
    """A copy of a case or an example. A sweep gets it as it is."""
    shutil.copytree(source, folder)
    yaml = YAML()
    for file in () if SWEEP else folder.glob("*.yaml"):
        scenario = yaml.load(file)
        scenario["target"].setdefault("env", {}).update(ONE_HASH_SEED)
        yaml.dump(scenario, file)
    return folder


_PROGRAM = """\
import json, os, sys, urllib.request
{preamble}
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

def post(path, body=None, key=None):
    headers = {{"Idempotency-Key": key}} if key else {{}}
    request = urllib.request.Request(os.environ["API"] + path, json.dumps(body).encode(), headers)
    return json.load(urllib.request.urlopen(request))["id"]

def work(state):
{node}

builder = StateGraph(dict)
builder.add_node(work)
builder.add_edge(START, "work")
config = {{"configurable": {{"thread_id": "job"}}}}
with SqliteSaver.from_conn_string({store}) as saver:
    start = None if saver.get_tuple(config) else {{"step": 0}}
    result = builder.compile(checkpointer=saver).invoke(start, config, durability={durability!r})
{ending}
"""

KEYED = 'return {"charge": post("/charges", {"cents": 5}, "order-1")}'
UNKEYED = 'return {"charge": post("/charges", {"cents": 5})}'
AT_THE_CHARGE = "applied:work:api:POST:/charges"


def one_node(
    folder,
    node=KEYED,
    *,
    preamble="",
    ending="print(json.dumps(result))",
    store='"checkpoints.db"',
    durability="sync",
    target=None,
    **keys,
):
    """A project whose graph has one node, `work`, with `node` as its body."""
    program = _PROGRAM.format(
        preamble=textwrap.dedent(preamble),
        node=textwrap.indent(textwrap.dedent(node), "    "),
        store=store,
        durability=durability,
        ending=textwrap.dedent(ending),
    )
    target = {"command": "python pipeline.py"} | (target or {})
    target["env"] = {"API": "${api.url}"} | ONE_HASH_SEED | target.get("env", {})
    scenario = {"target": target, "services": {"api": {"kind": "http", "idempotency": "stripe"}}}
    return write_project(folder, pipeline_py=program, scenario_yaml=json.dumps(scenario | keys))


def graph_project(folder, program, target=None, **keys):
    """A project whose pipeline.py has a `graph`, and can call `post` if `api` is declared."""
    header = _PROGRAM[: _PROGRAM.index("def work")].format(preamble="")
    header = header.replace("from langgraph.checkpoint.sqlite import SqliteSaver", "")
    target = {"graph": "pipeline.py:graph", "input": {"step": 0}} | (target or {})
    target["env"] = ONE_HASH_SEED | target.get("env", {})
    if "post(" in program:
        target["env"]["API"] = "${api.url}"
        keys["services"] = {"api": {"kind": "http", "idempotency": "stripe"}}
    scenario = json.dumps({"target": target} | keys)
    return write_project(
        folder, pipeline_py=header + textwrap.dedent(program), scenario_yaml=scenario
    )
