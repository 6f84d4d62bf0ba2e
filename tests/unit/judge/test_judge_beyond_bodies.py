"""Headers, order within a node, printed lines, contents between steps and undeclared writes."""

import pytest
from histories import NOW, expect, history, new_id, post, seen

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare import matching
from drillkit.judge.compare.damage import judge
from drillkit.records.history import INTERIM_CUT, Line, TaskRun

CHANGED, DIVERGED, REORDERED = ["changed-effect"], ["outcome-diverged"], ["reordered-effect"]


def sent(path="/contacts", host="eu.crm.test", **headers):
    return post(path, {"name": "ida"}, metadata={"host": host, "headers": headers})


def test_a_header_and_the_host_are_compared_and_can_be_declared():
    expectation = expect(lambda _: {"attempts": [sent(tenant="acme")]})
    for wrong in (sent(tenant="default"), sent(), sent(host="us.crm.test", tenant="acme")):
        assert seen(expectation, [wrong]) == CHANGED
    free = {"ignore": "api/contacts:(headers).tenant"}
    assert seen(expect(lambda _: {"attempts": [sent(tenant="acme")]}, compare=free), [sent()]) == []


def test_a_resume_may_sign_in_again_but_not_use_another_fixed_key():
    def token():
        return f"[redacted a1{new_id()[-12:]}]"

    def run(first, second):
        return {"attempts": [sent("/a", authorization=first), sent("/b", authorization=second)]}

    assert seen(expect(lambda _: run(*[token()] * 2)), **run(token(), token())) == []
    fixed = token()
    assert seen(expect(lambda _: run(fixed, fixed)), **run(fixed, token())) == CHANGED


def test_an_id_in_a_header_is_linked_only_if_the_job_uses_it_elsewhere():
    def run(session=None, tenant=None):
        own, first = new_id(), new_id()
        second = sent("/b", session=session or first, tenant=tenant or own)
        return {"attempts": [sent("/a", session=first), second], "state": {"tenant": own}}

    expectation = expect(lambda _: run())
    assert seen(expectation, **run(session=new_id())) == []
    assert seen(expectation, **run(session="none")) == CHANGED
    assert seen(expectation, **run(tenant=new_id()))


def test_a_repeated_put_counts_once_whatever_its_signature():
    def put():
        return sent(signature=new_id()).model_copy(update={"method": "PUT", "counts_once": True})

    assert seen(expect(lambda _: {"attempts": [put()]}), [put(), put()]) == []


def calls(names, **facts):
    return {"attempts": [post(f"/{name}", **facts) for name in names]}


def test_writes_within_a_node_keep_the_order_that_all_baselines_kept():
    expectation = expect(lambda n: calls(["abcd", "acbd", "abcd"][n]))
    assert seen(expectation, **calls("acbd")) == []
    assert seen(expectation, **calls("abdc")) == REORDERED
    assert not judge(history(**calls("abdc"), killed=True), expectation).damage  # until it repeats
    declared = expect(lambda _: calls("ab"), compare={"unordered": "api/b"})
    assert seen(declared, **calls("ba")) == []


def test_repeats_of_one_write_keep_their_places():
    assert seen(expect(lambda _: calls("abab")), **calls("aabb")) == REORDERED
    assert seen(expect(lambda _: calls("abcb")), **calls("abbc")) == REORDERED


def test_writes_that_differ_only_in_their_ids_keep_their_order():
    def run(turn=1):
        old, new = new_id(), new_id()
        writes = [post("/activate", {"key": each}) for each in [old, new][::turn]]
        return {"attempts": writes, "state": {"old": old, "new": new}}

    expectation = expect(lambda _: run())
    assert seen(expectation, **run()) == []
    assert seen(expectation, **run(turn=-1)) == REORDERED


def printing(*lines, when="after", result=None):
    printed = [x if isinstance(x, Line) else Line(content=x, when=when) for x in lines]
    return {"printed": printed + [Line(content=result, when=when)] * bool(result), "result": result}


@pytest.mark.parametrize(
    ("usual", "wrong"),
    [
        (printing("Due: 64.49"), printing("Due: 0.00")),
        (printing("Order paid"), printing("Order failed")),
        (printing("Order paid"), printing()),
        (printing("Order paid"), printing("Order paid", "Order paid")),
        (printing("ana", "ben"), printing("ben", "ana")),
        (printing("Disk check: WARNING 91% full"), printing("Disk check: WARNING 0% full")),
        tuple(printing(Line(content=f"Due: {x}", when="during"), "Done.") for x in (4200, 0)),
        (printing("Order paid", when=None), printing("Order failed", when=None)),
        (printing("Due: 64.49", when="during"), printing("Due: 0.00", when="during")),
        (printing({"a": "paid"}, result={"n": 2}), printing({"a": "due"}, result={"n": 2})),
        (printing({"a": 1}, result={"n": 2}), printing(result={"n": 2})),
        (printing({"a": 1}, result={"n": 2}), printing({"a": 1}, {"a": 1}, result={"n": 2})),
        (printing({"is": "paid"}, when="between"), printing({"is": None}, when="between")),
        (printing({"cents": 500}, when="between"), printing({"cents": 0}, when="between")),
    ],
)
def test_a_result_in_text_or_in_several_lines_is_compared(usual, wrong):
    assert seen(expect(lambda _: usual), **usual) == []
    assert seen(expect(lambda _: usual), **wrong) == DIVERGED
    assert seen(expect(lambda _: usual, compare={"ignore": "output"}), **wrong) == []


@pytest.mark.parametrize(
    ("usual", "resumed"),
    [
        (Line(content={"step": "a", "is": "done"}), Line(content={"step": "a", "is": "skipped"})),
        *(
            tuple(Line(content=log.format(calls), when="after") for calls in (20, 10))
            for log in ("level=info calls={}", "12:00:01 | SUCCESS | {}", "app - INFO - ran {}")
        ),
        (Line(content="at 66%", when="during"), Line(content="at 33%", when="during")),
        (Line(content="Starting", when="before"), Line(content="Resuming", when="before")),
        (Line(content={"step": "a"}, when="during"), Line(content={"step": "b"}, when="during")),
        (
            Line(content="round 2 done", when="between"),
            Line(content="round 1 done", when="between"),
        ),
        (Line(content="INFO ran 30 nodes", when="after"), Line(content="INFO idle", when="after")),
        (
            Line(content={"level": "info", "msg": "ran"}, when="after"),
            Line(content="Resumed", when="after"),
        ),
    ],
)
def test_logs_and_progress_raise_no_alarm(usual, resumed):
    expectation = expect(lambda _: printing(usual, "Order paid"))
    assert seen(expectation, **printing(resumed, "Order paid")) == []
    assert seen(expectation, **printing("Order paid")) == []


def test_the_line_to_paste_forgives_one_printed_line():
    usual, resumed = (printing("Answer: 2", f"Made {x} calls") for x in (2, 1))
    (damage,) = judge(history(**resumed, killed=True), expect(lambda _: usual)).damage
    assert damage.declaration == 'compare:\n  ignore: ["printed:Made"]'
    declared = expect(lambda _: usual, compare={"ignore": "printed:Made"})
    assert seen(declared, **resumed) == []
    assert seen(declared, **printing("Answer: 0", "Made 2 calls")) == DIVERGED


def priced(*cents, names="ab", steps=(1, 2), life=0):
    rows = [
        post("/prices", {"cents": x}, task=task, method="ROW", created=None, life=life)
        for task, x in zip(names, cents, strict=True)
    ]
    return {"attempts": rows[-1:], "interim": rows, "steps": dict(zip("ab", steps, strict=True))}


def test_a_row_must_be_right_after_each_step():
    expectation = expect(lambda _: priced(6000, 5999))
    assert seen(expectation, **priced(6000, 5999, life=1)) == []
    assert seen(expectation, **priced(0, 5999, life=1)) == CHANGED
    assert seen(expectation, **priced(5999, names="b", life=1)) == CHANGED


def test_contents_between_steps_are_free_where_they_vary_or_race():
    varying = expect(lambda n: priced(n, 5999))
    assert seen(varying, **priced(77, 5999, life=1)) == []
    assert any("between steps" in mask.what for mask in varying.masks)
    parallel = expect(lambda _: priced(6000, 5999, steps=(1, 1)))
    assert seen(parallel, **priced(0, 5999, steps=(1, 1), life=1)) == []


def test_steps_after_a_baselines_last_reading_are_not_judged():
    def cut(run):
        return run.model_copy(update={"interim": run.interim[:1], "uncompared": (INTERIM_CUT,)})

    whole = expect(lambda _: priced(6000, 5999))
    expectation = Expectation([cut(each) for each in whole.baselines], whole.scenario)
    assert seen(expectation, **priced(6000, 5999, life=1)) == []


def test_a_step_that_goes_back_over_lost_work_may_see_later_writes():
    trial = history(**priced(77, 5999, life=1), killed=True)
    tasks = [TaskRun(name=x, position=[(0, n)], started=NOW) for n, x in enumerate("ab", 1)]
    dead = trial.lives[0].model_copy(update={"tasks": tuple(tasks)})
    first = trial.interim[0].model_copy(update={"life": 0, "content": {"cents": 6000}})
    redone = trial.model_copy(
        update={"lives": (dead, trial.last), "interim": (first, *trial.interim)}
    )
    assert not judge(redone, expect(lambda _: priced(6000, 5999))).suspected


def test_an_undeclared_write_that_ends_otherwise_is_a_doubt_with_the_lines_to_paste():
    def run(number, *lines):
        own = {"/ledger/day.csv": {"lines": list(lines)}, "/timing.json": {"ms": 10 + number}}
        files = [
            post(x, y, service="workspace", method="FILE", created=None) for x, y in own.items()
        ]
        return {"undeclared": files, "state": {"job": 7}}

    expectation = expect(lambda n: run(n, "207"))
    assert not expectation.doubts
    assert judge(history(**run(4, "207"), killed=True), expectation).result.verdict == "pass"
    twice = history(**run(4, "207", "207"), killed=True)
    (doubt,) = judge(twice, expectation).doubts
    assert doubt.code == "undeclared-write"
    assert '{kind: files, path: "ledger"}' in doubt.detail
    declared = expect(lambda n: run(n, "207"), compare={"ignore": "workspace/ledger/day.csv"})
    assert not judge(twice, declared).doubts


def test_a_search_that_gives_up_is_inconclusive(monkeypatch):
    def rings(*sizes):
        groups = [[new_id() for _ in range(size)] for size in sizes]
        links = [post("/links", [ids[n - 1], x]) for ids in groups for n, x in enumerate(ids)]
        return {"attempts": links}

    expectation = expect(lambda _: rings(3, 3))
    assert seen(expectation, **rings(6)) == CHANGED
    monkeypatch.setattr(matching, "_CHOICES_TRIED", 2)
    judgement = judge(history(**rings(6), killed=True), expectation)
    assert (judgement.result.verdict, judgement.doubts[0].code) == (
        "inconclusive",
        "search-gave-up",
    )
