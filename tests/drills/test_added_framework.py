"""A framework that drillkit does not know, and another package's adapter for it."""

import json
import os
import subprocess
import sys

import pytest
from drilling import write_project

RELAY = """
    import json, os

    assert os.environ["RELAY_TELEMETRY"] == "off"

    class Relay:
        def __init__(self, *legs):
            self.legs = legs

        def run(self, job):
            state = json.load(open("baton.json")) if os.path.exists("baton.json") else {}
            for leg in self.legs:
                if leg.__name__ not in state:
                    state[leg.__name__] = self.run_leg(job, leg)
                    self.save(job, state)
            return state

        def run_leg(self, job, leg):
            return leg()

        def save(self, job, state):
            with open("baton.part", "w") as file:
                json.dump(state, file)
            os.replace("baton.part", "baton.json")
"""
ADAPTER = """
    from drillkit import adapters
    from drillkit.adapters import FrameworkAdvice, Flow, Framework, install_hooks

    def attach(probe, module):
        flow = Flow(probe, "Relay")

        def run(run, relay, job):
            with flow.run(job, [each.__name__ for each in relay.legs], saver="baton"):
                return run(relay, job)

        def run_leg(run_leg, relay, job, leg):
            with flow.task(job, leg.__name__, functions=[leg]):
                return run_leg(relay, job, leg)

        def save(save, relay, job, state):
            with adapters.saving():
                save(relay, job, state)
            flow.state(job, state)
            flow.stored(job)

        install_hooks(probe, "Relay", {
            "relay:Relay.run(job)": run,
            "relay:Relay.run_leg(job, leg)": run_leg,
            "relay:Relay.save(job, state)": save,
        })

    FRAMEWORK = Framework(
        "Relay",
        attach={"relay": attach},
        packages=("relay",),
        telemetry_off={"RELAY_TELEMETRY": "off"},
        advice=FrameworkAdvice(on_repeats="Relay runs a dropped leg again."),
    )
"""
PIPELINE = """
    import importlib.util, json, os, urllib.request
    from relay import Relay

    assert not importlib.util.find_spec("drillkit")

    def price():
        return 5

    def charge():
        urllib.request.urlopen(os.environ["API"] + "/charges", b'{"cents": 5}')
        return "charged"

    print(json.dumps(Relay(price, charge).run("order-1")))
"""


def installed(folder, adapter):
    """The variables under which drillkit finds it."""
    write_project(folder, drillkit_relay_py=adapter)
    info = write_project(folder / "drillkit_relay-1.0.dist-info")
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: drillkit-relay\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[drillkit.frameworks]\nrelay = drillkit_relay\n")
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}


@pytest.fixture(autouse=True)
def relay_project(project, tmp_path):
    """Its Python has neither drillkit nor the adapter."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    target = {
        "command": "python pipeline.py",
        "python": str(tmp_path / "env/bin/python"),
        "env": {"API": "${api.url}"},
    }
    scenario = json.dumps({"target": target, "services": {"api": {"kind": "http"}}})
    write_project(project, relay_py=RELAY, pipeline_py=PIPELINE, scenario_yaml=scenario)


def test_it_is_drilled_by_its_steps_and_gets_its_own_advice(drill, tmp_path, runtime):
    done = drill("--runtime", runtime, env=installed(tmp_path / "site", ADAPTER))
    assert (done.found(), done.codes()) == ([("duplicate-effect", "no-key")], set())
    assert {"before:charge", "saved:price"} <= set(done.results["point_names"])
    (finding,) = done.results["findings"]
    assert finding["fix"].count("Relay runs a dropped leg again.") == 1
    assert done.results["warm"]


def test_an_adapter_that_needs_more_than_the_target_has_is_named(drill, tmp_path):
    done = drill(env=installed(tmp_path / "site", "\n    import drillkit.registry" + ADAPTER))
    assert done.codes() == {"probe-problem"}
    assert "drillkit_relay" in done.output
    assert "can import only drillkit.adapters" in done.output


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("FRAMEWORK = Framework(", "FRAMEWORK = (lambda *_, **__: 1)(", "is not a Framework"),
        ('("relay",)', '("relay")', "`packages` must be a tuple"),
        ('{"relay": attach}', "attach", "`attach` must map"),
        ('"Relay"', '"DBOS"', "both declare the framework DBOS"),
    ],
)
def test_a_faulty_declaration_is_refused(drill, tmp_path, old, new, said):
    done = drill(env=installed(tmp_path / "site", ADAPTER.replace(old, new)))
    assert (done.status, said in done.output) == (2, True)
