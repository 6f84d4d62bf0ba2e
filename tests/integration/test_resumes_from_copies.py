"""Trials that resume from a copy of a crash state, and the real kills that check them."""

import asyncio

import pytest
from drilling import ENV, graph_project

from drillkit import api
from drillkit.options import Options
from drillkit.plan import merging
from drillkit.records.history import Trial
from drillkit.scenario.load import load_project
from drillkit.workers.pool_setup import open_local_pool

CHAIN = """
    import uuid

    def ask(state):
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        asked = {{"model": "m", "messages": [{{"role": "user", "content": "Which order?"}}]}}
        reply = json.load(urllib.request.urlopen(url, json.dumps(asked).encode()))
        return {{"said": reply["choices"][0]["message"]["content"]}}
    def charge(state):
        return state | {{"charge": post("/charges", {{"cents": 5}}, "order-1")}}
    def ship(state):
        {ship}
        return state
    def unlock(state):
        os.path.exists("lock") and os.remove("lock")
        return state

    graph = StateGraph(dict).add_sequence([{first}, ship, unlock]).add_edge(START, "{start}")
"""
SYNC = {"durability": "sync"}


def chain(project, ship, asks=False):
    first, start = ("ask, charge", "ask") if asks else ("charge", "charge")
    program = CHAIN.format(ship=ship, first=first, start=start)
    return graph_project(project, program, SYNC) / "scenario.yaml"


def test_a_copy_goes_on_as_a_real_kill_does_unless_the_target_has_files_of_its_own(
    project, runtime, monkeypatch
):
    monkeypatch.setenv("PATH", ENV["PATH"])
    scenario = chain(project, "open('lock', 'w').close()", asks=True)
    points = ["returned:ask", "applied:charge:api:POST:/charges", "saved:charge", "returned:ship"]

    async def run():
        options = Options(out=project.parent / "out", runtime=runtime, jobs=1, seed=1)
        async with open_local_pool(load_project(scenario), options, b"key") as pool:
            trials = [
                Trial(name="t", kills=(x,), hash_seeds=(1, 1), may_start_from_a_copy=may)
                for may in (False, True, True)
                for x in points
            ]
            return [await pool.run(each, 60, cold=False) for each in trials]

    def story(history):
        attempts = [(x.life, x.task, x.path, x.disposition) for x in history.attempts]
        tasks = [[x.name for x in life.tasks] for life in history.lives]
        assert history.states["drill"]["value"]["charge"] == history.effects[0].created
        return attempts, tasks, [(x.life, x.text) for x in history.calls], history.lives[0].points

    histories = asyncio.run(run())
    real, copied = histories[:4], histories[4:]

    assert [each.from_a_copy for each in copied] == [True, True, True, False] * 2
    assert list(map(story, copied)) == list(map(story, real)) * 2


@pytest.fixture
def with_copies(project, monkeypatch):
    """A drill in which every trial that can starts from a copy."""
    monkeypatch.setenv("PATH", ENV["PATH"])
    for name, value in (("_FEWEST_FOR_COPIES", 1), ("_FIRST_ARE_REAL", 0), ("_REAL_SHARE", 0)):
        monkeypatch.setattr(merging, name, value)
    choices = {"runtime": "process", "jobs": 1, "seed": 1, "audit": False}
    return lambda ship: api.run(chain(project, ship), out=project.parent / "out", **choices)


def test_the_report_counts_copies_apart_from_kills(with_copies):
    results = with_copies("pass")

    copied = sum(each.from_a_copy for each in results.trials)
    assert (results.verdict, results.coverage, copied > 5) == ("pass", 1, True)
    assert f"{copied} trials resumed from a copy" in (results.folder / "report.html").read_text()


def test_only_a_real_kill_is_evidence_of_damage(with_copies):
    results = with_copies("post('/parcels', {}, str(uuid.uuid4()))")

    assert [each.title for each in results.findings] == ["duplicate-effect in ship"]
    assert not any(each.from_a_copy for each in results.trials if each.verdict != "pass")
