"""Whole drills of a pipeline whose model is a real server."""

import threading

from chains import causes, chain
from drilling import CASES, with_one_hash_seed
from upstreams import tool_call, upstream

KEY = "the-key-of-the-upstream"
ASK = {"choose": 'post("/assignments", {"queue": ask("Which queue")}, "assign")'}


def test_a_second_drill_runs_from_the_cassette_and_finds_the_same(project, drill):
    scenario = with_one_hash_seed(CASES / "goodwill-credit", project) / "scenario.yaml"
    with upstream(lambda _: tool_call("grant_credit", cents=500)) as provider:
        model = f"{{upstream: {provider.url}, key_env: MODEL_KEY, cassette: tapes/credit.jsonl}}"
        scenario.write_text(scenario.read_text().split("models:")[0] + f"models: {{only: {model}}}")
        first = drill("--kills", 6, env={"MODEL_KEY": KEY})
        assert (provider.calls, first.results["upstream_calls"]) == (1, 1)
        assert "1 upstream answer went into" in first.output
        found = causes(first)

        second = drill("--kills", 6, env={"MODEL_KEY": KEY})
        assert (provider.calls, second.results["upstream_calls"]) == (1, 0)

    assert found == causes(second) == [("duplicate-effect", "asked-again", "kill")]
    assert second.results["findings"][0]["nodes"] == ["handle_complaint"]
    assert provider.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    stored = [x for folder in (project, second.out) for x in folder.rglob("*") if x.is_file()]
    assert not [file for file in stored if KEY in file.read_text()]


def test_offline_a_missing_recording_is_shown(project, drill):
    with upstream(lambda _: "billing") as provider:
        chain(project, ASK, models={"only": {"upstream": provider.url}})
        done = drill("--offline")
    assert (done.status, provider.calls) == (3, 0)
    assert "model-unanswered" in done.codes()
    assert "Which queue" in done.output


def test_waiting_for_an_upstream_does_not_use_up_a_lifes_time(project, drill):
    def slowly(_):
        threading.Event().wait(12)
        return "billing"

    with upstream(slowly) as provider:
        models = {"only": {"upstream": provider.url}}
        chain(project, ASK, models=models, target={"timeout": "8s"})
        done = drill("--kills", 1)
    assert done.status == 0
    assert (done.out / "cassettes" / "only.jsonl").exists()
    assert sorted(each.name for each in project.iterdir()) == ["pipeline.py", "scenario.yaml"]
