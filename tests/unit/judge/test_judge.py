"""The judge's rules, one at a time, on histories built by hand."""

import random
import time
import uuid
from datetime import UTC, datetime, timedelta, timezone
from email.utils import formatdate

import pytest
from histories import NOW, expect, history, kinds, new_id, post

from drillkit.judge.compare.damage import judge
from drillkit.judge.explain.findings import describe, group_by_cause
from drillkit.records.attempts import Disposition
from drillkit.records.history import Ending, TaskRun


def same(*attempts, **facts):
    return lambda _: {
        "attempts": [x.model_copy(update={"created": new_id()}) for x in attempts],
        **facts,
    }


def shipment(label_id=None):
    parcel = new_id()
    return [post("/parcels", {"id": parcel}), post("/labels", {"parcel": label_id or parcel})]


def test_the_id_on_the_label_must_be_the_id_on_the_parcel():
    expectation = expect(lambda _: {"attempts": shipment()})
    assert kinds(expectation, shipment()) == []
    assert kinds(expectation, shipment(label_id=new_id())) == ["changed-effect"]


def test_an_id_from_a_reply_is_linked_to_paths_and_to_the_state():
    def run(stored=None):
        customer = post("/customers")
        seat = post(f"/customers/{customer.created}/seats")
        return {"attempts": [customer, seat], "state": {"customer": stored or customer.created}}

    expectation = expect(lambda _: run())
    assert kinds(expectation, **run()) == []
    assert kinds(expectation, **run(stored=new_id())) == ["outcome-diverged"]


def test_a_digest_that_all_baselines_share_is_no_id():
    expectation = expect(same(post("/files", {"sha": "9f86d081884c7d65"})))
    assert kinds(expectation, [post("/files", {"sha": "60303ae22b998861"})]) == ["changed-effect"]


def test_a_short_id_that_happens_to_be_all_digits_is_still_an_id():
    codes = ["3fa85f64", "c9a646d3", "1b9d6bcd"]
    expectation = expect(lambda n: {"attempts": [post("/seats", {"code": codes[n]})]})
    assert kinds(expectation, [post("/seats", {"code": "40817265"})]) == []


def test_effects_that_rightly_repeat_are_counted():
    debit = post("/debits", {"cents": 25})
    expectation = expect(same(debit, debit))
    assert kinds(expectation, same(debit, debit)(0)["attempts"]) == []
    assert kinds(expectation, same(debit, debit, debit)(0)["attempts"]) == ["duplicate-effect"]
    assert kinds(expectation, [debit]) == ["lost-effect"]


def test_attempts_that_were_not_applied_are_not_effects():
    charge = post("/charges")
    others = [charge.model_copy(update={"disposition": each}) for each in list(Disposition)[1:]]
    assert kinds(expect(same(charge)), [charge, *others]) == []


CLOCKS = {
    "iso": lambda at: datetime.fromtimestamp(at, UTC).isoformat(),
    "iso in another zone": lambda at: datetime.fromtimestamp(
        at, timezone(timedelta(hours=5.5))
    ).isoformat(),
    "str": lambda at: f"printed {datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}.",
    "file name": lambda at: f"run_{datetime.fromtimestamp(at, UTC):%Y%m%d_%H%M%S}.csv",
    "mail date": formatdate,
    "ctime": lambda at: time.asctime(time.gmtime(at)),
    "epoch": int,
    "epoch float": float,
    "epoch millis": lambda at: int(at * 1000),
    "epoch in text": lambda at: f"batch-{int(at * 1e9)}",
    "in a minute": lambda at: int(at + 60),
    "local minutes": lambda at: f"{datetime.fromtimestamp(at + 7200, UTC):%Y-%m-%d %H:%M}",
    "in thirty days": lambda at: datetime.fromtimestamp(at + 30 * 86400, UTC).isoformat(),
}


@pytest.mark.parametrize("write", CLOCKS.values(), ids=CLOCKS)
def test_only_readings_of_the_trials_own_clock_are_masked(write):
    def run(at):
        return {"attempts": [post("/orders", {"at": write(at + 0.37)})]}

    expectation = expect(lambda n: run(NOW + 10 * n))
    assert not expectation.doubts
    assert any(mask.where == "api/orders:at" for mask in expectation.masks)
    assert kinds(expectation, **run(NOW + 100), at=NOW + 100) == []
    assert kinds(expectation, **run(NOW + 100 - 3600), at=NOW + 100) == ["changed-effect"]


def test_a_fixed_date_is_compared():
    expectation = expect(same(post("/terms", {"ends": "2027-01-31T00:00:00Z"})))
    assert kinds(expectation, [post("/terms", {"ends": "2027-02-28T00:00:00Z"})]) == [
        "changed-effect"
    ]


def test_variation_in_the_outcome_is_masked_as_narrowly_as_it_can_be():
    def run(seconds, word="done", total=5, order=("a", "b")):
        log = f"{word} in {seconds}s"
        return {"state": {"seconds": seconds, "log": log, "total": total, "seen": list(order)}}

    expectation = expect(lambda n: run(n + 0.5, order="ba" if n else "ab"))
    assert not expectation.doubts
    assert {mask.where for mask in expectation.masks} == {
        "state:seconds",
        "state:log",
        "state:seen",
    }
    assert kinds(expectation, **run(7.25)) == []
    for change in ({"word": "failed"}, {"total": 6}, {"order": "aa"}):
        assert kinds(expectation, **run(7.25, **change)) == ["outcome-diverged"]


@pytest.mark.parametrize(
    "values",
    [(100, 250, 990), ("ann@a.test", "bob@a.test", "cy@a.test"), ("user1", "user2", "user3")],
)
def test_variation_in_an_effect_is_a_doubt_until_it_is_declared(values):
    def run(number):
        return {"attempts": [post("/pay", {"field": values[number], "order": 7})]}

    (doubt,) = expect(run).doubts
    assert (doubt.code, doubt.detail) == ("effect-varies", 'compare:\n  ignore: ["api/pay:field"]')
    declared = expect(run, compare={"ignore": ["api/pay:field"]})
    assert not declared.doubts
    assert kinds(declared, [post("/pay", {"field": 1, "order": 8})]) == ["changed-effect"]


def test_a_measured_duration_may_vary_in_an_effect_but_a_set_one_may_not():
    def saved(duration):
        return [post("/messages", {"duration": duration, "order": 7})]

    def expecting(*durations):
        return expect(lambda number: {"attempts": saved(durations[number])})

    measured = expecting("PT0.604118S", "PT0.355303S", "PT0.412S")
    assert (list(measured.doubts), kinds(measured, saved("PT1.902214S"))) == ([], [])
    assert kinds(measured, saved(None)) == ["changed-effect"]
    assert [x.code for x in expecting("PT30S", "PT45S", "PT10S").doubts] == ["effect-varies"]


def test_a_declared_id_keeps_its_links():
    def run(first, second):
        return {"attempts": [post("/a", {"n": first}), post("/b", {"n": second})]}

    expectation = expect(lambda n: run(n, n), compare={"ids": "api/*:n"})
    assert kinds(expectation, **run(8, 8)) == []
    assert kinds(expectation, **run(8, 9)) == ["changed-effect"]


def test_baselines_that_disagree_on_an_effect_are_a_doubt():
    expectation = expect(lambda n: {"attempts": [post("/pings") for _ in range(n)]})
    assert [doubt.code for doubt in expectation.doubts] == ["baselines-differ"]


@pytest.mark.parametrize(
    "collect", [sorted, lambda ids: {"$set": sorted(ids)}, lambda ids: dict.fromkeys(ids, True)]
)
def test_collections_that_random_ids_put_in_order(collect):
    def run(swap=False):
        seats = [post("/seats", {"row": row}) for row in range(4)]
        ids = [seat.created for seat in seats]
        return {
            "attempts": [
                *seats,
                post("/plan", {"seats": collect([*ids[swap:], *[new_id()] * swap])}),
            ]
        }

    expectation = expect(lambda _: run())
    assert not expectation.doubts
    assert all(kinds(expectation, **run()) == [] for _ in range(20))
    assert kinds(expectation, **run(swap=True)) == ["changed-effect"]


def test_a_set_may_come_back_as_a_list():
    expectation = expect(lambda _: {"state": {"tags": {"$set": ["a", "b"]}}})
    assert kinds(expectation, state={"tags": ["b", "a"]}) == []
    assert kinds(expectation, state={"tags": ["b", "a", "a"]}) == ["outcome-diverged"]


def test_order_counts_only_between_steps():
    pay, hold, ship = (post(f"/{name}", task=name) for name in ("pay", "hold", "ship"))
    expectation = expect(same(pay, hold, ship, steps={"pay": 1, "hold": 1, "ship": 2}))
    assert kinds(expectation, [hold, pay, ship]) == []
    assert kinds(expectation, [hold, ship, pay]) == ["reordered-effect"]


def test_an_order_that_the_baselines_do_not_keep_is_not_demanded():
    pay, ship = (post(f"/{name}", task=name) for name in ("pay", "ship"))
    expectation = expect(same(ship, pay, steps={"pay": 1, "ship": 2}))
    assert kinds(expectation, [ship, pay]) == []


@pytest.mark.parametrize(
    ("delivery", "twice", "never"),
    [
        ("exactly-once", ["duplicate-effect"], ["lost-effect"]),
        ("at-least-once", [], ["lost-effect"]),
        ("at-most-once", ["duplicate-effect"], []),
    ],
)
def test_delivery_promises(delivery, twice, never):
    def note(to="ann"):
        return post("/notes", {"to": to, "nonce": new_id()})

    expectation = expect(lambda _: {"attempts": [note()]}, api={"delivery": delivery})
    assert kinds(expectation, [note(), note()]) == twice
    assert kinds(expectation, []) == never
    assert kinds(expectation, [note(), note(to="bob")]) == ["duplicate-effect"]


def test_at_least_once_does_not_excuse_a_repeat_about_another_thing():
    def run(*abandoned):
        order = new_id()
        return {
            "attempts": [post("/notes", {"order": x}) for x in (*abandoned, order)],
            "state": {"order": order},
        }

    expectation = expect(lambda _: run(), api={"delivery": "at-least-once"})
    assert kinds(expectation, **run(new_id())) == ["duplicate-effect"]


def test_a_repeated_put_counts_once_unless_it_undoes_a_later_one():
    draft, live = (
        post("/page", {"is": x}, method="PUT", counts_once=True) for x in ("draft", "live")
    )
    expectation = expect(same(draft, live))
    assert kinds(expectation, [draft, draft, live, draft, live]) == []
    assert kinds(expectation, [draft, live, draft]) == ["changed-effect"]


@pytest.mark.parametrize(
    ("read", "verdict"),
    [
        ("/hooks", "inconclusive"),
        ("/hooks/billing", "inconclusive"),
        ("/hooks/policy", "fail"),
        ("/users", "fail"),
    ],
)
def test_a_repeat_after_a_read_that_could_not_be_answered(read, verdict):
    check = post(read, method="GET", disposition=Disposition.BLIND_READ, life=1)
    first, repeat = (post("/hooks", {"name": "billing"}, life=life) for life in (0, 1))
    judgement = judge(history([first, check, repeat], killed=True), expect(same(first)))
    assert judgement.result.verdict == verdict
    assert verdict == "fail" or "remember: true" in judgement.doubts[0].detail


@pytest.mark.parametrize(
    ("keys", "cause"),
    [((None, None), "no-key"), (("a", "b"), "key-changed"), (("a", "a"), "key-ignored")],
)
def test_the_cause_of_a_repeat(keys, cause):
    attempts = [post("/charges", key=key, life=life) for life, key in enumerate(keys)]
    (damage,) = judge(history(attempts, killed=True), expect(same(post("/charges")))).damage
    assert (damage.cause, damage.node) == (cause, "node")


def test_a_crash_or_hang_is_not_also_reported_as_what_it_left_undone():
    expectation = expect(same(post("/charges")))
    assert kinds(expectation, exit_status=1, stderr="KeyError: 'total'") == ["resume-crashed"]
    assert kinds(expectation, ending=Ending.TIMED_OUT, exit_status=-9) == ["resume-hung"]


@pytest.mark.parametrize(
    ("stored", "stderr", "cause"),
    [(["t"], "", "stopped-early"), (["t"], "no such thread", "error"), ([], "", "error")],
)
def test_a_resume_that_runs_nothing_and_fails_in_silence_stopped_early(stored, stderr, cause):
    trial = history(killed=True, exit_status=1, stderr=stderr, runs=[])
    first = trial.lives[0].model_copy(update={"checkpointed": stored})
    trial = trial.model_copy(update={"lives": (first, trial.last)})
    assert [each.cause for each in judge(trial, expect(same())).damage] == [cause]


def test_a_kill_that_did_not_land_is_never_a_pass():
    expectation = expect(same())
    missed = history(killed=True, ending=Ending.KILL_MISSED)
    judgement = judge(missed.model_copy(update={"lives": missed.lives[1:]}), expectation)
    assert (judgement.result.verdict, judgement.doubts[0].code) == ("inconclusive", "kill-missed")


def test_trials_with_one_cause_make_one_group():
    expectation = expect(same(post("/charges"), post("/mails")))
    rng = random.Random(1)
    doubled = [rng.choice(["/charges", "/mails"]) for _ in range(20)]
    trials = [
        history([post("/charges"), post("/mails"), post(x, life=1)], killed=True) for x in doubled
    ]
    groups = group_by_cause(judge(trial, expectation) for trial in trials)
    assert [len(cases) for cases in groups] == [doubled.count("/charges"), doubled.count("/mails")]


def put(path, content=None, **facts):
    return post(path, content, **{"method": "PUT", "counts_once": True} | facts)


def test_puts_to_paths_that_differ_by_a_time_are_two():
    expectation = expect(lambda n: {"attempts": [put(f"/invoices/{NOW + 10 * n:.0f}")]})
    invoices = [put(f"/invoices/{NOW + 100 + second:.0f}", life=second) for second in (0, 1)]
    assert kinds(expectation, invoices[:1], at=NOW + 100) == []
    assert kinds(expectation, invoices, at=NOW + 100) == ["duplicate-effect"]


def test_a_repeated_put_must_not_undo_a_patch():
    draft, publish = put("/doc", {"is": "draft"}), post("/doc", {"is": "live"}, method="PATCH")
    assert "changed-effect" in kinds(expect(same(draft, publish)), [draft, publish, draft])


def test_puts_with_other_queries_write_to_other_things():
    first, second = (put("/stock", {"?sku": sku}) for sku in "AB")
    assert kinds(expect(same(first, second)), [first, second, first]) == []


def test_a_repeat_does_not_make_up_for_a_loss():
    def events(*ids):
        return [post("/events", {"id": each}) for each in ids]

    expectation = expect(
        lambda _: {"attempts": events(new_id(), new_id())}, api={"delivery": "at-least-once"}
    )
    assert kinds(expectation, events(*[new_id()] * 2)) == ["lost-effect"]


def jobs(number, cents=5):
    """They finish in any order, and each notes how long it took."""
    done = [
        {"who": "ann", "cents": cents, "ms": number},
        {"who": "bob", "cents": 7, "ms": number + 20},
    ]
    return done[:: -1 if number % 2 else 1]


@pytest.mark.parametrize(
    "place",
    [
        lambda done: {"state": {"results": done}},
        lambda done: {"state": {"results": {new_id(): each for each in done}}},
        lambda done: {"states": {each["who"]: each for each in done}},
    ],
    ids=["list", "keyed by id", "threads"],
)
def test_a_race_and_a_measurement_together_mask_nothing_else(place):
    expectation = expect(lambda n: place(jobs(n)))
    assert not expectation.doubts
    assert kinds(expectation, **place(jobs(9))) == []
    assert kinds(expectation, **place(jobs(9, cents=0))) == ["outcome-diverged"]


def test_a_doubt_about_parallel_effects_names_only_what_varies():
    (doubt,) = expect(lambda n: {"attempts": [post("/pay", each) for each in jobs(n)]}).doubts
    assert "api/pay:ms" in doubt.detail


def test_only_the_numbers_and_items_that_varied_are_masked():
    def run(number, cents=2500, charges=1):
        log = ["poll"] * number + ["charged"] * charges
        return {"state": {"note": f"refunded {cents} cents in 0.{number}s", "log": log}}

    expectation = expect(run)
    assert kinds(expectation, **run(7)) == []
    assert kinds(expectation, **run(7, cents=5000)) == ["outcome-diverged"]
    assert kinds(expectation, **run(7, charges=2)) == ["outcome-diverged"]


@pytest.mark.parametrize("minutes_ahead", [0, 5])
def test_a_fixed_time_of_day_stays_equal_while_the_clock_passes_it(minutes_ahead):
    slot = f"{datetime.fromtimestamp(NOW + 60 * minutes_ahead, UTC):%H:%M}"
    booking = post("/bookings", {"slot": slot})
    assert kinds(expect(same(booking)), [booking], at=NOW + 300) == []


def test_an_id_after_a_number_and_a_dot():
    def run(number):
        return {"attempts": [post("/a", {"ref": f"order-42.{number}{new_id()[:8]}a1"})]}

    assert kinds(expect(run), **run(123)) == []


def test_order_counts_in_parallel_subgraphs_whichever_starts_first():
    def run(number, names=("a/pay", "a/ship", "b/hold")):
        a, b = (1, 2) if number % 2 else (2, 1)
        inner = {"a/pay": (a, 1), "a/ship": (a, 2), "b/hold": (b, 1)}
        tasks = [TaskRun(name=x, position=[(0, 1), at], started=NOW) for x, at in inner.items()]
        return {"attempts": [post(f"/{name}", task=name) for name in names], "tasks": tasks}

    expectation = expect(run)
    assert kinds(expectation, **run(0, ["b/hold", "a/pay", "a/ship"])) == []
    assert kinds(expectation, **run(0, ["a/ship", "a/pay", "b/hold"])) == ["reordered-effect"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (lambda _: new_id(), "<id>"),
        (lambda number: f"{NOW + 10 * number:.0f}", "<clock>"),
        (lambda _: "<id>", "<\\id>"),
    ],
)
def test_text_that_looks_like_a_mask_is_text(value, text):
    def mail(order):
        return {"attempts": [post("/mails", {"text": f"Your order {order}"})]}

    assert kinds(expect(lambda n: mail(value(n))), **mail(text)) == ["changed-effect"]
    assert kinds(expect(lambda _: mail(text)), **mail(text)) == []


@pytest.mark.parametrize(
    ("run", "ignore"),
    [
        (lambda n: {"result": n + 0.5}, []),
        (lambda n: {"state": {"took": {"seconds": n + 0.5}}, "result": {"seconds": n + 0.5}}, []),
        (same(post("/charges"), state={"paid": True}), ["*"]),
    ],
)
def test_masks_that_leave_nothing_to_compare_are_a_doubt(run, ignore):
    doubts = expect(run, compare={"ignore": ignore}).doubts
    assert [doubt.code for doubt in doubts] == ["nothing-to-compare"]
    assert not expect(run, compare={"ignore": ignore}, checks="checks.py:is_paid").doubts


@pytest.mark.parametrize(("charges", "expected"), [(1, ("skipped", 0)), (2, ("fail", 1))])
def test_a_trial_that_its_fault_calls_untested_can_only_fail(charges, expected):
    run = history([post("/charges", life=life) for life in range(charges)], killed=True)
    run = run.model_copy(update={"untested_because": "No two lives had the job at once"})
    result = judge(run, expect(same(post("/charges")))).result
    assert (result.verdict, result.kills_landed) == expected


@pytest.mark.parametrize(("error", "nodes"), [("EmptyInputError", ()), ("KeyError", ("node",))])
def test_a_resume_of_an_empty_thread_is_no_nodes_fault(error, nodes):
    expectation = expect(same(post("/charges")))
    run = history(killed=True, exit_status=1, stderr=f"{error}: no input")
    (cases,) = group_by_cause([judge(run, expectation)])
    assert describe(cases, run, expectation, "", flaky=False).nodes == nodes


def test_a_call_to_another_service_is_another_effect():
    call = post("/refund", method="CALL")
    elsewhere = history([call.model_copy(update={"service": "crm"})], killed=True)
    assert judge(elsewhere, expect(same(call))).result.verdict == "fail"


@pytest.mark.parametrize(
    "token", ["5bc79c1f6f2842d790eb9eb70b296041", "6249252d2e5642e2be8ed89e7c0a5931"]
)
def test_a_random_id_whose_bytes_happen_to_be_utf_8_is_still_an_id(token):
    def charge(id):
        return post("/charges", {"order": id})

    expectation = expect(lambda _: {"attempts": [charge(uuid.uuid4().hex)]})
    judgement = judge(history([charge(token)], killed=True), expectation)
    assert (judgement.result.verdict, judgement.suspected) == ("pass", [])


def test_an_effect_that_no_longer_creates_an_id_is_changed():
    def charge(created):
        return post("/charges").model_copy(update={"created": created})

    expectation = expect(lambda _: {"attempts": [charge(uuid.uuid4().hex)]})
    (damage,) = judge(history([charge(None)], killed=True), expectation).damage
    assert damage.kind == "changed-effect"
