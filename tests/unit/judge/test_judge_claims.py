"""A mask admits what the baselines showed, and no more."""

import base64
import gzip
import hashlib
import json
import random
import struct
import uuid
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from histories import NOW, expect, history, new_id, post, seen

from drillkit.common.digests import RARE_ALGORITHMS, digests_of
from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.damage import judge
from drillkit.records.history import TaskRun

RANDOM = random.Random(1)
CHANGED, DIVERGED = ["changed-effect"], ["outcome-diverged"]


def b64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


ENCODINGS = {
    "base64": lambda x: base64.b64encode(x).decode(),
    "url-safe": b64,
    "hex": bytes.hex,
    "percent": lambda x: quote(x, safe=""),
    "in a link": lambda x: f"https://shop.test/pay/{b64(x)}?v=1",
    "with a prefix": lambda x: f"evt_{b64(x)}",
    "twice": lambda x: b64(json.dumps({"data": b64(x)}).encode()),
    "gzip": lambda x: b64(gzip.compress(x)),
    "jwt": lambda x: f"eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.{b64(x)}.{b64(RANDOM.randbytes(32))}",
    "among binary": lambda x: b64(b"\x08\x96\x01" + x + b"\xff\x00"),
}


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_an_id_inside_an_encoding_does_not_make_the_whole_an_id(encode):
    def run(cents=500, other=None):
        order = new_id()
        event = json.dumps({"id": other or order, "cents": cents}).encode()
        return {"attempts": [post("/events", {"data": encode(event)})], "state": {"order": order}}

    expectation = expect(lambda _: run())
    assert not expectation.doubts
    assert all(seen(expectation, **run()) == [] for _ in range(20))
    assert seen(expectation, **run(cents=600)) == CHANGED
    assert seen(expectation, **run(other=new_id()))


@pytest.mark.parametrize("encode", [b64, bytes.hex, lambda x: base64.b64encode(x).decode()])
def test_an_amount_packed_beside_random_bytes_is_compared(encode):
    def run(cents=500):
        packed = encode(RANDOM.randbytes(18) + struct.pack("!I", cents))
        return {"attempts": [post("/events", {"data": packed})]}

    expectation = expect(lambda _: run())
    assert not expectation.doubts
    assert all(seen(expectation, **run()) == [] for _ in range(20))
    assert seen(expectation, **run(cents=600)) == CHANGED


@pytest.mark.parametrize(
    "other",
    [
        "InternalServerErrorOccurred",
        "a1b2c3d4",
        "FAILED",
        None,
        123456789012,
        str(uuid.UUID(int=0)),
    ],
)
def test_an_id_must_keep_its_form(other):
    expectation = expect(lambda _: {"state": {"ticket": new_id()}})
    assert seen(expectation, state={"ticket": other}) == DIVERGED


@pytest.mark.parametrize(
    ("usual", "wrong"),
    [
        (["ana", "ben", "cho"], ["FAILED", None, "", 3, "none", ["ana"]]),
        ([120, 135, 128], [0, -128, 12800, "128", None, True]),
        ([[1, 2], [3, 4, 5], [6, 7]], [list(range(1, 41)), [], ["x", "y"], None, [1, 9000]]),
        ([0.71, 0.85, 0.93], [0, 0.5]),
        (
            ["Imported 412 row(s)", "Imported 398 row(s)", "Imported 440 row(s)"],
            ["Imported 0 row(s)"],
        ),
        (["ana owes 500", "ben owes 500", "cho owes 500"], ["dev owes 0", "ana"]),
        ([0.01234567, 0.02234567, 0.03234567], [0, 0.05, -0.02, NOW, None]),
    ],
)
def test_a_value_that_varies_must_keep_its_form(usual, wrong):
    expectation = expect(lambda n: {"state": {"value": usual[n], "job": 7}})
    assert not expectation.doubts
    assert any("it must stay" in mask.what for mask in expectation.masks)
    assert seen(expectation, state={"value": usual[1], "job": 7}) == []
    assert seen(expectation, state={"job": 7}) == DIVERGED
    for value in wrong:
        assert seen(expectation, state={"value": value, "job": 7}) == DIVERGED, value


@pytest.mark.parametrize("tail", ["a&b=1", "10:30"])
def test_lost_quoting_is_a_difference(tail):
    def run(write):
        return {"attempts": [post("/links", {"url": f"/o/{new_id()}?next={write(tail)}"})]}

    assert seen(expect(lambda _: run(quote)), **run(str)) == CHANGED


def test_values_that_vary_but_were_always_equal_must_stay_so():
    def run(stored, told):
        return {"state": {"pin": stored}, "result": {"text": f"Your PIN is {told}"}}

    expectation = expect(lambda n: run(4000 + n, 4000 + n))
    assert seen(expectation, **run(4001, 4001)) == []
    assert seen(expectation, **run(4001, 4002)) == DIVERGED


def test_a_new_value_of_the_usual_form_counts_only_once_it_has_repeated():
    expectation = expect(lambda n: {"state": {"agent": ["ana", "ben", "cho"][n], "job": 7}})
    dev, none = (history(state={"agent": x, "job": 7}, killed=True) for x in ("dev", "none"))
    confirmed = {each.observed for each in judge(none, expectation).suspected}
    assert judge(none, expectation).result.verdict == "pass"
    assert judge(none, expectation, confirmed).result.verdict == "fail"
    assert judge(dev, expectation, confirmed).result.verdict == "pass"


@pytest.mark.parametrize(
    "state",
    [
        lambda x: {"latency_ms": round(x * 1000)},
        lambda x: {"note": f"done in {x * 1000:.0f} ms"},
        lambda x: {"metrics": [{"name": "query_ms", "value": round(x * 1000)}]},
    ],
)
def test_a_duration_may_be_any_part_of_the_run(state):
    expectation = expect(lambda n: {"state": {"job": 7, **state(0.02 + n / 100)}})
    for seconds in (0.001, 1.9):
        assert seen(expectation, state={"job": 7, **state(seconds)}) == []


@pytest.mark.parametrize("collect", [list, lambda items: RANDOM.sample(items, len(items))])
def test_one_varying_item_masks_no_other(collect):
    def run(number, revenue=242.75):
        values = {"revenue": revenue, "load": 50 + number, "memory": 70 + number, "sales": 3}
        return {"state": {"metrics": collect([{"name": x, "value": y} for x, y in values.items()])}}

    expectation = expect(run)
    assert seen(expectation, **run(1)) == []
    assert seen(expectation, **run(1, revenue=51)) == DIVERGED


def test_a_coarse_measurement_may_agree_in_one_item_by_chance():
    def run(*loads):
        return {"state": {"hosts": [{"host": f"h{n}", "load": x} for n, x in enumerate(loads)]}}

    expectation = expect(lambda n: run(1 + n, 3 - n, 2))
    assert seen(expectation, **run(1, 1, 3)) == []


DIGESTS = {
    "sha256": lambda x: hashlib.sha256(x).hexdigest(),
    "md5": lambda x: hashlib.md5(x).hexdigest().upper(),
    "cut short": lambda x: "sha1:" + hashlib.sha1(x).hexdigest()[:12],
    "base64": lambda x: "sha-256=" + base64.b64encode(hashlib.sha256(x).digest()).decode(),
    "url-safe": lambda x: b64(hashlib.sha512(x).digest()),
}
DIGESTED = {
    "token": lambda x: ({"link": f"https://app.test/reset/{x}"}, x.encode()),
    "text": lambda x: ({"text": f"Invoice {x}"}, f"Invoice {x}".encode()),
    "object": lambda x: ({"n": 1, "id": x}, json.dumps({"id": x, "n": 1}).encode()),
    "bytes": lambda x: ({"lines": ["id", x]}, f"id\r\n{x}\r\n".encode()),
}


@pytest.mark.parametrize("digest", DIGESTS.values(), ids=DIGESTS)
@pytest.mark.parametrize("make", DIGESTED.values(), ids=DIGESTED)
def test_a_digest_must_still_belong_to_what_it_is_of(make, digest):
    def run(is_stale=False):
        content, data = make(new_id())
        own = post("/things", content, digests=digests_of(data) if "lines" in content else {})
        return {
            "attempts": [
                own,
                post("/sums", {"sum": digest(make(new_id())[1] if is_stale else data)}),
            ]
        }

    expectation = expect(lambda _: run())
    assert not expectation.doubts
    assert all(seen(expectation, **run()) == [] for _ in range(10))
    assert seen(expectation, **run(is_stale=True)) == CHANGED


@pytest.mark.parametrize("algorithm", RARE_ALGORITHMS)
def test_a_rarer_digest_of_a_token_is_tied_too(algorithm):
    def run(other=None):
        token = new_id()
        digest = hashlib.new(algorithm, (other or token).encode()).hexdigest()
        return {"state": {"token": token, "sum": digest}}

    assert seen(expect(lambda _: run()), **run()) == []
    assert seen(expect(lambda _: run()), **run(new_id())) == DIVERGED


def test_two_digests_must_not_change_places():
    def run(turn=1):
        tokens = [new_id(), new_id()]
        sums = [hashlib.sha256(each.encode()).hexdigest() for each in tokens][::turn]
        return {"state": {"tokens": tokens, "sums": sums}}

    assert seen(expect(lambda _: run()), **run(turn=-1)) == DIVERGED


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def timed(number, steps=(1, 2)):
    """Two tasks of a second each, in the run that `expect` starts at this number."""
    start = NOW + 10 * number
    return [
        TaskRun(name=name, position=[(0, step)], started=start + n, ended=start + n + 0.99)
        for n, (name, step) in enumerate(zip("ab", steps, strict=True))
    ]


@pytest.mark.parametrize("write", [iso, float, int, lambda at: int(at * 1000)])
def test_two_readings_that_were_equal_must_stay_so(write):
    def run(number, later=0):
        at = NOW + 10 * number + 0.123456
        return {
            "attempts": [
                post("/exports", {"to": write(at)}),
                post("/cursor", {"at": write(at + later)}),
            ]
        }

    expectation = expect(run)
    assert seen(expectation, **run(5), at=NOW + 50) == []
    assert seen(expectation, **run(5, later=1), at=NOW + 50) == CHANGED


@pytest.mark.parametrize(("steps", "verdict"), [((1, 2), DIVERGED), ((1, 1), [])])
def test_an_end_must_not_come_before_its_start_unless_they_are_parallel(steps, verdict):
    def run(number, turn=1):
        began, ended = [iso(NOW + 10 * number + x) for x in (0.312345, 1.412345)][::turn]
        return {"state": {"began": began, "ended": ended}, "tasks": timed(number, steps)}

    expectation = expect(run)
    assert seen(expectation, **run(5), at=NOW + 50) == []
    assert seen(expectation, **run(5, turn=-1), at=NOW + 50) == verdict


def test_a_measured_number_with_no_name_may_be_seconds():
    expectation = expect(lambda n: {"state": {"job": 7, "t": 0.0212345 + n / 100}})
    for seconds in (0.0012345, 1.912345):
        (new,) = judge(history(state={"job": 7, "t": seconds}, killed=True), expectation).suspected
        assert "each time" in new.what  # which no measurement is


def test_a_write_outside_the_graph_reads_the_clock_at_each_start():
    def run(number, began=-0.1):
        beat = post("/workers", {"at": iso(NOW + 10 * number + began + 0.012345)}, task="-")
        order = post("/orders", {"at": iso(NOW + 10 * number + 0.512345)}, task="a")
        return {"attempts": [beat, order], "tasks": timed(number)}

    assert seen(expect(run), **run(5, began=0.8), at=NOW + 50) == []


def test_a_step_that_runs_again_may_read_the_clock_again():
    def run(number, sent=0.1):
        row = post("/rows", {"at": iso(NOW + 10 * number + 0.512345)}, task="a")
        state = {"sent": iso(NOW + 10 * number + sent + 0.012345)}
        return {"attempts": [row], "state": state, "tasks": timed(number)}

    trial = history(**run(5, sent=0.8), killed=True, at=NOW + 50)
    assert judge(trial, expect(run)).suspected
    dead = trial.lives[0].model_copy(update={"tasks": tuple(timed(5)[:1])})
    assert not judge(trial.model_copy(update={"lives": (dead, trial.last)}), expect(run)).suspected


@pytest.mark.parametrize("write", [iso, int, float])
@pytest.mark.parametrize("ahead", [90, 7, -45, 86_399])
def test_an_expiry_keeps_its_distance_from_the_clock(write, ahead):
    def run(number, ahead=ahead):
        return {"attempts": [post("/holds", {"until": write(NOW + 10 * number + 0.3712 + ahead)})]}

    expectation = expect(run)
    assert not expectation.doubts
    assert seen(expectation, **run(500), at=NOW + 5000) == []
    for other in (0, ahead + 20):
        assert seen(expectation, **run(500, other), at=NOW + 5000) == CHANGED


@pytest.mark.parametrize("write", [float, lambda x: f"kg={x}&n=1"])
@pytest.mark.parametrize(
    "weights", [[0.1, 0.2, 0.3, 0.7, 1.1, 0.35], [1 / 3, 2 / 7, 5 / 11, 0.1, 8 / 9]]
)
def test_the_last_bits_of_a_float_are_not_compared(weights, write):
    def run(more=0.0):
        total = more
        for each in RANDOM.sample(weights, len(weights)):
            total += each
        return {"attempts": [post("/parcels", {"kg": write(total)})]}

    expectation = expect(lambda _: run())
    assert not expectation.doubts
    assert all(seen(expectation, **run()) == [] for _ in range(30))
    assert seen(expectation, **run(1e-9)) == CHANGED


def test_a_cent_on_a_large_amount_is_compared():
    expectation = expect(lambda _: {"state": {"euros": 98_765_432_109.87}})
    assert seen(expectation, state={"euros": 98_765_432_109.88}) == DIVERGED


def test_what_a_paused_control_shows_is_forgiven_within_its_form():
    runs = [history(state={"elapsed": x, "job": 7}) for x in (0, 0, 0, 1)]
    quick, paused = (Expectation(runs[:n], expect(lambda _: {}).scenario) for n in (3, 4))
    assert seen(quick, state={"elapsed": 2, "job": 7}) == DIVERGED
    assert seen(paused, state={"elapsed": 2, "job": 7}) == []
    assert seen(paused, state={"elapsed": None, "job": 7}) == DIVERGED


def test_a_difference_is_shown_from_where_it_starts_with_the_line_that_forgives_it():
    text = "The same long preamble. " * 40
    usual = {"note": text + "Paid.", "resumed": False}
    expectation = expect(lambda _: {"state": usual, "result": usual})
    (long,), (lost,) = (
        judge(history(state=state, result=state, killed=True), expectation).damage
        for state in ({"note": text + "Unpaid.", "resumed": False}, {"note": text + "Paid."})
    )
    assert 'Unpaid." instead of …' in long.what
    assert "resumed is missing" in lost.what
    assert lost.declaration == 'compare:\n  ignore: ["state:resumed", "output:resumed"]'
