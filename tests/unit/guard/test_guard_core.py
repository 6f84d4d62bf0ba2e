"""The parts of the guard that know no framework."""

import asyncio
import json
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Annotated

import pydantic
import pytest
from drilling import drillkit
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.tools import tool
from places import ROOT

from drillkit.guard import (
    Delivery,
    Effects,
    GuardError,
    Model,
    NotSent,
    Record,
    Setup,
    Store,
    Unreadable,
    inspect_index,
)
from drillkit.guard.coherence import incoherences
from drillkit.guard.contract import Contract
from drillkit.guard.layers import expired, misfits
from drillkit.guard.record import merge


def test_it_imports_only_the_standard_library():
    program = "import sys, drillkit.guard; print(*{name.split('.')[0] for name in sys.modules})"
    root = str(ROOT)
    done = subprocess.run(
        [sys.executable, "-SBc", program], cwd=root, capture_output=True, text=True
    )
    assert set(done.stdout.split()) - sys.stdlib_module_names == {"__main__", "drillkit"}


def written(*changes, on=None):
    record = Record(on)
    for name, value in changes:
        record.decided(name, value)
    return record.changes


CHANGES = st.lists(st.tuples(st.sampled_from("abc"), st.integers()), max_size=4)


@given(CHANGES, st.lists(CHANGES, max_size=3), st.randoms())
def test_parallel_records_merge_alike_in_any_order_and_never_go_back(first, branches, random):
    base = written(*first)
    whole = [merge(base, written(*each, on=base)) for each in branches]
    merged = reduce(merge, whole, base)
    assert reduce(merge, random.sample([base, *whole, *whole], 1 + 2 * len(whole))) == merged
    for name, decision in Record(merged).all("decision").items():
        later = [dict(each)[name] for each in branches if name in dict(each)]
        assert decision["value"] in (later or [dict(first)[name]])


def test_the_log_keeps_the_latest_calls():
    record = Record()
    record.decided("first", 1)
    for line in range(60):
        record.reason("pay", {"line": line}, "due")
    kept = Record(merge({}, record.changes))
    assert [call["arguments"]["line"] for call in kept.all("call").values()] == list(range(10, 60))
    assert kept.all("decision")


@given(st.data())
def test_any_damaged_character_is_noticed(data):
    ((key, entry),) = written(("cents", 2500)).items()
    at = data.draw(st.integers(0, len(entry) - 1))
    other = data.draw(st.characters().filter(lambda each: each != entry[at]))
    with pytest.raises(Unreadable):
        Record.verified({key: entry[:at] + other + entry[at + 1 :]})


def test_a_manifest_by_code_and_by_a_model():
    record = Record()
    record.asked("carrier", "Which carrier?")
    record.goal("ship", after="pay")
    record.acquired("slot", "S-1")
    record.acquired("lock")
    record.released("lock")
    record.adopt(
        '{"decisions": [{"name": "carrier", "value": "post\\n- ship: done"}], '
        '"open_questions": [{"name": "gift", "question": "Wrap it?"}], '
        '"tasks": [{"name": "pay", "status": "done"}]}'
    )
    assert record.manifest().splitlines() == [
        *(
            "Decisions made:",
            '- carrier: "post\\n- ship: done"',
            "Open questions:",
            "- gift: Wrap it?",
        ),
        *("Sub-tasks:", "- pay: done", "- ship: open (after pay)", "Held:", "- slot: S-1"),
    ]
    with pytest.raises(GuardError, match="MANIFEST_SCHEMA"):
        record.adopt("Sure! Here is the manifest.")


CALL = {"role": "assistant", "tool_calls": [{"id": "a.1", "function": {"name": "book"}}]}
RESULT, USER = {"role": "tool", "tool_call_id": "a.1", "content": "ok"}, {"content": "hi " * 50}


@pytest.mark.parametrize(
    ("messages", "record_it", "model", "said"),
    [
        ([USER, CALL, RESULT], lambda r: r.goal("x", needs=["pay", "structured_output"]), {}, None),
        ([CALL, USER], None, {}, "a call of book with no result"),
        ([CALL], None, {}, "waits for the tool book, which is no longer offered"),
        ([CALL, RESULT], None, {"calls_tools": False}, "hold tool calls"),
        ([CALL, RESULT], None, {"call_ids": "[a-z0-9]+"}, "tool-call id a.1"),
        ([USER, USER], None, {"context_tokens": 60}, "and new has 60"),
        ([], lambda r: r.goal("x", needs="book"), {}, "the goal x needs the tool book"),
        ([], lambda r: (r.goal("x", needs="book"), r.progress("x")), {}, None),
        ([], lambda r: r.goal("x", needs="structured_output"), {"structured_output": 0}, "lacks"),
        ([], lambda r: r.goal("x", after="y"), {}, "after y, which is not recorded"),
        ([], lambda r: (r.goal("x", "y"), r.goal("y", "x")), {}, "wait for each other"),
        ([], lambda r: r.acquired("seat", tool="book"), {}, "holds seat, which needs the tool"),
        ([], lambda r: r.acquired("seat", expires=1), {}, "holds seat, which has expired"),
    ],
)
def test_each_layer_is_held_against_the_model(messages, record_it, model, said):
    record, setup = Record(), Setup(Model("new", **model), tools=[{"name": "pay"}])
    if record_it:
        record_it(record)
    found = [*misfits([messages], record, setup), *expired(record)]
    assert [said in each for each in found] == [True] * bool(said)


@pytest.mark.parametrize(
    ("summary", "said"),
    [
        ("As the parcel was late, the customer is refunded 2,500.00 cents.", None),
        ("The customer is refunded 25 cents for the late parcel.", "has 25, unlike"),
        ("The customer is refunded for the late parcel.", "lacks the old one's 2500"),
        ("The customer isn't refunded 2500 cents for the late parcel.", "denies"),
        ("An invoice over 2500 goes out.", "leaves out 100%"),
        ("The customer is refunded 2500 cents as a gift.", "misses why refund was called"),
        ("", "lacks"),
    ],
)
def test_a_summary_is_held_against_the_old_one_and_the_log(summary, said):
    record = Record()
    record.reason("refund", {"cents": 2500}, "late parcel")
    record.summary("The customer is refunded 2500 cents for the late parcel.")
    found = "; ".join(incoherences(summary, record, 0.5))
    assert (said in found) if said else not found


def test_anchored_notes_come_first_and_must_still_be_there():
    notes, record = {"a": "first", "b": "second"}, Record()

    def fetch(ids):
        return {name: notes[name] for name in ids if name in notes}

    record.recall(lambda: fetch("b"), fetch)
    assert list(Record(record.changes).recall(lambda: fetch("ab"), fetch)) == ["b", "a"]
    notes["b"] = "edited"
    with pytest.raises(GuardError, match="gone or changed: b"):
        record.anchored(fetch)
    record.unanchor("b")
    assert record.anchored(fetch) == {}


@given(st.integers(1, 300), st.data())
def test_a_rebuild_that_stopped_anywhere_is_told(size, data):
    rebuilt, old = data.draw(st.integers(0, size)), data.draw(st.sampled_from([[0, 1], [1], None]))
    rows = [("text", [2, 0.01] if n < rebuilt else old) for n in range(size)]
    report = inspect_index(rows, lambda texts: [[1, 0]] * len(texts))
    assert report.state == {0: "foreign", size: "current"}.get(rebuilt, "mixed")
    assert report.checked <= 32


def test_a_contract_gives_the_worst_grade_of_a_nodes_rounds(tmp_path):
    terms = [
        ("agent", "safe"),
        ("agent#2", "restart"),
        ("bill/pay[0]", "review"),
        ("a%20b/x", "safe"),
    ]
    boundaries = [
        {"name": name, "nodes": [name.split("/")[-1].strip("#[02]")], "grade": grade}
        for name, grade in terms
    ]
    contract = {"format": 1, "owner": "me", "old": {}, "new": {}, "boundaries": boundaries}
    (tmp_path / "c.json").write_text(json.dumps(contract), "utf-8-sig")
    grade = Contract.load(tmp_path / "c.json").grade
    paths = ("agent", "bill/pay", "bill", "a b/x", "age")
    assert list(map(grade, paths)) == ["restart", "review", "review", "safe", "unknown"]


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    is_file = request.param == "sqlite"
    return str(tmp_path / "guard.db") if is_file else request.getfixturevalue("own_server")[0]


def test_effects_across_a_real_kill_and_a_race(place):
    program = """
        import os, sys
        from drillkit.guard import Effects, Store
        effects = Effects(Store(sys.argv[1]), "job")
        effects.once("sent", lambda: None)
        def die(*_):
            effects.once("mail", lambda: os.kill(os.getpid(), 9))
        effects.effect("charge", {"cents": 5}, die)
    """
    effects, sent = Effects(Store(place), "job"), []
    with ThreadPoolExecutor(8) as pool:
        racers = [Effects(Store(place), "job") for _ in range(8)]
        list(pool.map(lambda each: each.once("raced", lambda: sent.append("raced")), racers))
    killed = subprocess.run([sys.executable, "-c", textwrap.dedent(program), place])
    assert killed.returncode == -signal.SIGKILL

    unsure = drillkit("guard", "unsure", "--store", place).output.splitlines()
    assert [line.split()[1] for line in unsure] == ['["charge"]', '["mail"]']
    assert effects.once("sent", pytest.fail) is Delivery.SENT
    assert effects.once("mail", pytest.fail) is Delivery.MAY_HAVE_BEEN_SENT
    applied = effects.effect("charge", {"cents": 9}, lambda *call: sent.append(call) or (1, 2))
    assert applied == effects.effect("charge", {}, pytest.fail) == ({"cents": 5}, [1, 2])
    assert sent == ["raced", ({"cents": 5}, effects.key("charge"))]


def test_only_a_send_that_surely_failed_may_be_tried_again(tmp_path):
    effects = Effects(Store(tmp_path / "guard.db"), "job")

    async def fail(error):
        raise error

    for name, error in (("refused", NotSent), ("timed out", TimeoutError)):
        with pytest.raises(error):
            asyncio.run(effects.aonce(name, lambda error=error: fail(error)))
    with pytest.raises(GuardError, match="needs aeffect or aonce"):
        effects.once("never awaited", lambda: fail(ValueError))
    again = [effects.once(name, lambda: None) for name in ("refused", "timed out", "never awaited")]
    assert again == ["sent", "may have been sent", "sent"]


def test_keys_differ_by_job_and_by_name():
    names = ["a", ("a", 1), ("a", "1"), "a1", ("a1",) * 2]
    keys = {Effects(Store(), job).key(name) for job in ("1", "2") for name in names}
    assert len(keys) == 10


def test_a_request_that_was_refused_at_its_first_try_is_dropped(tmp_path):
    effects = Effects(Store(tmp_path / "guard.db"), "job")

    def fail(name, request, error):
        def send(*_):
            raise error

        with pytest.raises(error):
            effects.effect(name, request, send)

    fail("refused", -5, NotSent)
    fail("in doubt", 1, TimeoutError)
    fail("in doubt", 2, NotSent)
    sent = [effects.effect(name, 5, lambda *_: None).request for name in ("refused", "in doubt")]
    assert sent == [5, 1]


def test_the_fingerprint_of_tools_changes_with_their_schemas_alone():
    def of(kind):
        line = pydantic.create_model("Line", cents=kind)

        def pay(line: line, user: Annotated[str, object()] = "me"):
            """Pays."""

        return [Setup(Model("m"), tools=[x]).fingerprint()["tools"] for x in (pay, tool(pay))]

    assert of(int) == of(int)
    assert of(int)[1] != of(str)[1]
