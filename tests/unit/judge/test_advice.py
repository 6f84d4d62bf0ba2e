"""Advice fits the target and the effect."""

import pytest
import yaml
from histories import expect, history, new_id, post

from drillkit.judge.baseline.blind_spots import blind_spots
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.baseline.health import life_doubts
from drillkit.judge.compare.damage import judge
from drillkit.judge.explain.advice import counsel
from drillkit.judge.explain.causes import Cause
from drillkit.judge.explain.circumstances import Circumstances
from drillkit.judge.explain.findings import describe, group_by_cause
from drillkit.judge.explain.notes import coverage_notes
from drillkit.judge.judgement import Damage
from drillkit.records.history import GraphRun
from drillkit.records.results import Kind
from drillkit.scenario.keys.faults import FAULTS
from drillkit.scenario.schema import Scenario

SCRIPT = {"command": "python x.py"}
SERVER = SCRIPT | {"server": {"start": {"path": "/chat"}}}
GRAPH = {"graph": "x.py:graph"}


def expectation_of(baseline, target=SCRIPT, **api):
    services = {"api": {"kind": "http", **api}}
    return Expectation([baseline] * 3, Scenario(name="test", target=target, services=services))


def advised(cause, target=SCRIPT, inputs=1, effect=None, fault=None, **run):
    usual = {"thread": "t", "new_input": True, "found_checkpoint": False, "durability": "async"}
    baseline = history(runs=[GraphRun(saver="Saver", **usual | run)] * inputs)
    manner = fault and FAULTS[fault].manner
    damage = Damage(
        Kind.LOST_EFFECT, cause, "send", "", "", fault=fault, manner=manner, effect=effect
    )
    return counsel(damage, Circumstances(baseline, expectation_of(baseline, target)))


def finding(usual, trial, **api):
    """`usual()` makes the one effect of a run with no kill."""
    expectation, trial = (
        expect(lambda _: {"attempts": [usual()]}, api=api),
        history(trial, killed=True),
    )
    (cases,) = group_by_cause([judge(trial, expectation)])
    return describe(cases, trial, expectation, "", flaky=False)


def twice(path, content=None, **api):
    return finding(
        lambda: post(path, content), [post(path, content, life=n) for n in (0, 1)], **api
    )


@pytest.mark.parametrize("cause", Cause)
def test_no_cause_advises_what_the_target_cannot_do(cause):
    assert "{" not in " ".join(advised(cause))
    for misfit in (advised(cause, SERVER), advised(cause, inputs=2), advised(cause, GRAPH)):
        assert "None" not in misfit.fix
        assert "guard.run(" not in misfit.guard


@pytest.mark.parametrize("cause", ["no-key", "unsaved-work", "job-lost", "outside-graph"])
def test_another_framework_is_not_told_of_langgraph(cause):
    told = " ".join(advised(Cause(cause), framework="DBOS"))
    assert [x for x in ("durability", "graph", "node", "guard") if x in told] == []


@pytest.mark.parametrize("fault", [name for name, fault in FAULTS.items() if fault.manner.advice])
def test_a_faults_advice_names_no_other_framework(fault):
    assert "DBOS" not in advised(Cause.NO_KEY, fault=fault).fix
    assert "RunControl" not in advised(Cause.NO_KEY, fault=fault, framework="DBOS").fix


def test_how_to_resume_and_to_store_depends_on_the_target():
    assert "None if saver.get_tuple" in advised(Cause.INPUT_AGAIN).fix
    assert "drop every later message" in advised(Cause.INPUT_AGAIN, SERVER).fix
    assert "`durability: sync` under `target`" in advised(Cause.UNSAVED_WORK, GRAPH).fix
    assert "Pass" not in advised(Cause.UNSAVED_WORK, durability="sync").fix
    assert "ON CONFLICT" in advised(Cause.SKIPPED, effect=post("/t", method="ROW")).fix


def test_a_put_needs_no_key():
    def put(life=0):
        return post(f"/files/{new_id()}", method="PUT", counts_once=True, created=None, life=life)

    found = finding(put, [put(0), put(1)])
    assert (found.cause, found.guard) == ("no-key", "")
    assert found.fix.startswith("A PUT needs no key")


@pytest.mark.parametrize(
    ("path", "content", "keys"),
    [
        (
            "/api/conversations.history",
            None,
            {"routes": [{"method": "POST", "path": "/api/conversations.history", "read": True}]},
        ),
        ("/", {"MessageDeduplicationId": "o-7"}, {"idempotency_field": "MessageDeduplicationId"}),
        ("/pay", {"order": {"requestId": "o-7"}}, {"idempotency_field": "order.requestId"}),
    ],
)
def test_a_repeat_that_may_be_harmless_comes_with_the_lines_to_say_so(path, content, keys):
    found = twice(path, content)
    assert yaml.safe_load(found.declaration) == {"services": {"api": keys}}
    assert ("`read: true`" if "routes" in keys else "`idempotency_field`") in found.fix
    expectation_of(history(), **keys)  # The scenario takes them.


def test_a_plain_repeat_is_told_to_send_a_key_first():
    found = twice("/groups/members")
    assert (found.fix.startswith("Send an idempotency key"), found.declaration) == (True, "")
    assert "read: true" not in twice("/history", routes=[{"path": "/history", "read": False}]).fix


@pytest.mark.parametrize("lives", [[1], [0, 1]], ids=["changed", "repeated under its key"])
@pytest.mark.parametrize(
    ("usual", "resumed", "words"),
    [
        ({"host": "eu.api.test"}, {"host": "us.api.test"}, "its host"),
        ({"headers": {"x-tenant": "acme"}}, {"headers": {"x-tenant": "demo"}}, "a header"),
    ],
)
def test_a_changed_host_or_header_points_at_memory(lives, usual, resumed, words):
    def send(life=0):
        return post("/contacts", key="k", metadata=resumed if life else usual, life=life)

    found = finding(send, [*map(send, lives)], idempotency="stripe")
    assert (words in found.why, "kept in memory" in found.why, found.guard) == (True, True, "")


def test_a_long_text_is_shown_from_where_it_differs_and_metadata_with_it():
    def note(end):
        metadata = {"host": "eu.api.test", "headers": {"x-tenant": "acme"}}
        return post("/notes", {"text": "word " * 180 + end}, metadata=metadata)

    (row,) = finding(lambda: note("paid"), [note("owed")]).evidence.effects
    assert [x in row.differences[0] for x in ("paid", "owed")] == [True, True]
    assert "host: eu.api.test\nx-tenant: acme" in row.trial.body


def test_a_proposed_service_takes_no_name_that_is_in_use():
    target = {"processes": {"shop": {"command": "serve"}}}
    keys = {"name": "a", "target": target, "services": {"db": {"kind": "postgres"}}}
    run = history(refused=["db.test:5432", "api.shop.test:443", "eu.shop.test:443"])
    doubts = list(life_doubts(run, Scenario(**keys)))
    proposed = [name for each in doubts for name in yaml.safe_load(each.detail)["services"]]
    assert proposed == ["db-2", "shop-2", "shop-3"]
    assert ["to the hosts of db" in each.detail for each in doubts] == [True, False, False]


@pytest.mark.parametrize("keys", [{"kind": "http"}, {"kind": "container", "image": "a", "port": 1}])
def test_a_scenario_that_has_services_is_not_told_to_declare_some(keys):
    idle = history(points=["before:node"], states={})
    trials = [judge(history(killed=True), expect(lambda _: {})).result]

    def said(**services):
        scenario = Scenario(name="a", target=SCRIPT, services=services)
        doubts = [
            x.message for x in blind_spots([idle], scenario) if x.code == "nothing-to-compare"
        ]
        return ["eclare" in each for each in (*doubts, *coverage_notes(scenario, [idle], trials))]

    assert (said(), said(api=keys)) == ([True, True], [False, False])
