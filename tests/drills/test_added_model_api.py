"""A whole drill of a target that speaks a model API which another package adds."""

import os

from drilling import ENV, one_node
from places import DATA

INSTALLED = {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(DATA / "model_apis"), ENV.get("PYTHONPATH")]))
}
ASKS = """
body = json.dumps({"lines": [{"by": "user", "text": "Which queue?"}]}).encode()
headers = {"toy-key": os.environ["TOY_KEY"]}
request = urllib.request.Request(os.environ["TOY_URL"] + "/small:stream", body, headers)
note = "".join(json.loads(line)["text"] for line in urllib.request.urlopen(request))
return {"note": note, "charge": post("/charges", {"cents": 5}, "order-1")}
"""


def test_the_built_in_model_answers_it_through_kills_and_a_swap(project, drill):
    models = {"old": {}, "new": {"profile": "toyco"}}
    one_node(project, ASKS, models=models, swap={"from": "old", "to": "new", "hot": False})
    done = drill(env=INSTALLED)
    assert (done.status, done.found()) == (0, [])
    trials = done.results["trials"]
    assert any("streaming:work:chat" in str(trial) for trial in trials)
    swapped = [done.history(trial["name"]) for trial in trials if trial["swap"] == "resume"]
    calls = [call for history in swapped for call in history["calls"]]
    assert {(call["model"], call["asked_for"], call["source"]) for call in calls} == {
        ("old", "small", "built-in"),
        ("new", "small", "built-in"),
    }


def test_a_misspelt_name_is_matched_against_what_is_installed(project, drill):
    one_node(project, models={"m": {"api": "toi", "profile": "toyko"}})
    done = drill(env=INSTALLED)
    assert done.status == 2
    assert "models.m.api: unknown value 'toi'; did you mean 'toy'?" in done.output
    assert "unknown value 'toyko'; did you mean 'toyco'?" in done.output
