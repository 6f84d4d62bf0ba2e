"""A swap between two real models. `make test-models` runs it; plain pytest passes this file by."""

import json
import shutil
from pathlib import Path

import pytest
from llama import llama_server

MODELS = {"small": "SmolLM2-135M-Instruct", "large": "SmolLM2-360M-Instruct"}


@pytest.fixture
def live_then_offline(drill, project, tmp_path):
    """Drills a pipeline against both servers, stops them, and drills it from the cassette."""

    def run(pipeline):
        shutil.copytree(Path(__file__).with_name("reminders"), project)
        with (
            llama_server(MODELS["small"], tmp_path) as small,
            llama_server(MODELS["large"], tmp_path) as large,
        ):
            write_scenario(project, pipeline, small=small, large=large)
            live = drill().results
        cassette = (project / "answers.jsonl").read_text()
        shutil.rmtree(tmp_path / "out")
        offline = drill("--offline").results

        recordings = map(json.loads, cassette.splitlines()[1:])
        chosen = [(each["model"], json.loads(each["answer"]["text"])["to"]) for each in recordings]
        assert sorted(chosen) == [("large", "pay@acme.test"), ("small", "anna@acme.test")]
        assert (project / "answers.jsonl").read_text() == cassette
        return live, offline

    return run


def write_scenario(folder, pipeline, **upstreams):
    scenario = {
        "name": "invoice-reminder",
        "target": {"command": f"python {pipeline}", "env": {"API_URL": "${api.url}"}},
        "services": {"api": {"kind": "http", "idempotency": "stripe"}},
        "models": {
            name: {"upstream": url, "name": name, "cassette": "answers.jsonl"}
            for name, url in upstreams.items()
        },
        "swap": {"from": "small", "to": "large"},
    }
    (folder / "scenario.yaml").write_text(json.dumps(scenario))


def test_a_key_made_from_the_answer_lets_the_new_model_send_a_second_reminder(live_then_offline):
    for results in live_then_offline("faulty.py"):
        assert results["verdict"] == "fail"
        found = [(each["kind"], each["nodes"], each["blame"]) for each in results["findings"]]
        assert found == [("duplicate-effect", ["remind"], "swap")]


def test_a_stored_decision_makes_every_later_boundary_safe(live_then_offline):
    for results in live_then_offline("repaired.py"):
        assert results["verdict"] == "pass"
        first, *later = (boundary["grade"] for boundary in results["swap"]["boundaries"])
        assert (first, set(later)) == ("review", {"safe"})
