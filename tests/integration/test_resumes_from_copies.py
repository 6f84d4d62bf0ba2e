"""Trials that resume from a copy of a crash state, and the real kills that check them."""

import asyncio

import histories
import pytest
from drilling import ENV, graph_project

from drillkit import api
from drillkit.options import Options
from drillkit.plan import merging
from drillkit.records.history import Trial
from drillkit.scenario.load import load_project
from drillkit.store.folder import ResultFolder
from drillkit.trial.copies import Copies
from drillkit.workers.pool_setup import open_local_pool

CHAIN = """
    import datetime, time, uuid
    from langgraph.func import task
    from langgraph.types import Command, Send

    def ask(state):
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        asked = {{"model": "m", "messages": [{{"role": "user", "content": "Which order?"}}]}}
        reply = json.load(urllib.request.urlopen(url, json.dumps(asked).encode()))
        return {{"said": reply["choices"][0]["message"]["content"]}}
    def charge(state):
        return state | {{"charge": post("/charges", {{"cents": 5}}, "order-1")}}
    @task
    def lease():
        return time.time() + 30
    def ship(state):
        {ship}
        return state
    def unlock(state):
        os.path.exists("lock") and os.remove("lock")
        return {{key: value for key, value in state.items() if key != "lease"}}

    inner = StateGraph(dict).add_sequence([unlock]).add_edge(START, "unlock").compile()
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

    runs = asyncio.run(run())
    real, copied = runs[:4], runs[4:]

    assert [each.from_a_copy for each in copied] == [True, True, True, False] * 2
    assert list(map(story, copied)) == list(map(story, real)) * 2


@pytest.mark.parametrize(
    ("ship", "is_copied"),
    [
        ("state = state | {'lease': 'mine'}", True),
        ("state = state | {'lease': int(time.time()) + 30}", False),
        ("state = inner.invoke(state | {'lease': int(time.time()) + 30})", False),
        ("lease().result()", False),
        ("return Command(goto=Send('unlock', {'lease': time.time() + 30}))", False),
    ],
)
def test_no_copy_outlasts_a_lease_that_a_checkpoint_may_hold(project, monkeypatch, ship, is_copied):
    monkeypatch.setenv("PATH", ENV["PATH"])
    options = Options(out=project.parent / "out", runtime="process", jobs=1, seed=1)
    trial = Trial(name="t", kills=["written:ship"], hash_seeds=(1, 1), may_start_from_a_copy=True)

    async def run():
        async with open_local_pool(load_project(chain(project, ship)), options, b"key") as pool:
            return await pool.run(trial, 60, cold=False)

    history = asyncio.run(run())
    assert (history.kills_landed, history.from_a_copy) == (1, is_copied)


@pytest.mark.parametrize(
    ("value", "is_a_time"),
    [
        *((x, True) for x in (1798000000, 1798000000123, 5021.338291, "2026-12-31T11:30:05+00:00")),
        *((x, True) for x in ("held until\n11:30:05", "Thu, 31 Dec 2026 11:30:05 GMT")),
        *((x, False) for x in (900, 19.99, "order-1", "2026-12-31")),
    ],
)
def test_what_is_taken_for_a_time(value, is_a_time):
    copies = Copies()
    copies.note_states([{"lease": {"until": [value]}}])
    copies.note_states([{}])
    assert copies.can_stand_for_kills_of(histories.history().last) != is_a_time


@pytest.fixture
def with_copies(project, monkeypatch):
    """A drill in which every trial that can starts from a copy."""
    monkeypatch.setenv("PATH", ENV["PATH"])
    for name, value in (("_FEWEST_FOR_COPIES", 1), ("_FIRST_ARE_REAL", 0), ("_REAL_SHARE", 0)):
        monkeypatch.setattr(merging, name, value)
    choices = {"runtime": "process", "jobs": 1, "seed": 1, "audit": False}
    choices["out"] = project.parent / "out"
    return lambda ship, **more: api.run(chain(project, ship), **choices, **more)


def test_the_report_counts_copies_apart_from_kills(with_copies):
    results = with_copies("pass")

    copied = sum(each.from_a_copy for each in results.trials)
    assert (results.verdict, results.coverage, copied > 5) == ("pass", 1, True)
    assert f"{copied} trials resumed from a copy" in (results.folder / "report.html").read_text()


def test_only_a_real_kill_is_evidence_of_damage(with_copies):
    results = with_copies("post('/parcels', {}, str(uuid.uuid4()))")

    assert [each.title for each in results.findings] == ["duplicate-effect in ship"]
    assert not any(each.from_a_copy for each in results.trials if each.verdict != "pass")


def test_a_continued_drill_puts_no_copy_in_the_place_of_a_real_kill(with_copies, monkeypatch):
    """Damage that does not show each time would be lost with it."""
    ship = "post('/parcels', {}, str(uuid.uuid4()))"
    monkeypatch.setattr(ResultFolder, "mark_finished", lambda _: None)
    first = with_copies(ship)
    stored = [first.folder / f"histories/{x.name}.json" for x in first.trials if not x.from_a_copy]
    before = [each.stat().st_mtime_ns for each in stored]

    assert (first.verdict, with_copies(ship, continues=True).verdict) == ("fail", "fail")
    assert [each.stat().st_mtime_ns for each in stored] == before
