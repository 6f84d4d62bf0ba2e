"""A long list is judged and redacted as a whole where it can be. That must hide nothing in it."""

import base64
import hashlib
import json
import random
import tracemalloc
import uuid

import pytest
from histories import NOW, expect, history, new_id, post, seen

from drillkit.common.census import LONG
from drillkit.common.remembering import once_for_each_value
from drillkit.judge.compare.damage import judge
from drillkit.judge.normalize.tokens import tokens_in, tokens_of
from drillkit.redact import redacted
from drillkit.services.content import shared_body_of
from drillkit.services.kinds.http import stripe

CHANGED = ["changed-effect"]
SECRET = "correct-horse-7"


def rows(last=1):
    return [*({"name": "row", "cents": number} for number in range(4 * LONG)), {"last": last}]


def posted(last=1):
    return [post("/rows", {"rows": rows(last)})]


@pytest.mark.parametrize(
    ("last", "found"), [(1, []), (1.0, []), (True, CHANGED), ("1", CHANGED), (2, CHANGED)]
)
def test_one_value_among_many_is_compared_with_its_type(last, found):
    assert seen(expect(lambda _: {"attempts": posted()}), posted(last)) == found


def test_what_is_remembered_for_a_value_is_not_taken_for_another_that_equals_it():
    asked = []
    spelled = once_for_each_value(lambda value: asked.append(value) or json.dumps(value))
    values = [rows(last) for last in (1, 1.0, True, 1, 0.0, -0.0)]
    assert list(map(spelled, values)) == list(map(json.dumps, values))
    assert len(asked) == len(values) - 1


def test_a_value_that_has_changed_is_looked_at_again():
    spelled, value = once_for_each_value(json.dumps), rows()
    spelled(value)
    value[-1]["last"] = 2
    assert spelled(value) == json.dumps(rows(2))


def test_values_that_have_not_been_seen_for_long_are_let_go():
    asked = []
    length = once_for_each_value(lambda text: asked.append(text[0]) or len(text))
    for letter in "abacadaeafagahaiab":
        length(letter * 1_000_000)
    assert "".join(asked) == "abcdefghib"


@pytest.mark.parametrize("written", [str, lambda x: hashlib.sha256(x.encode()).hexdigest()])
def test_an_id_in_a_long_list_stays_tied_to_its_other_uses(written):
    def run(made, named):
        return [post("/batches", created=made), *posted(written(named))]

    ids = [new_id() for _ in range(5)]
    expectation = expect(lambda n: {"attempts": run(ids[n], ids[n])})
    assert not expectation.doubts
    assert seen(expectation, run(ids[3], ids[3])) == []
    assert seen(expectation, run(ids[3], ids[4])) == CHANGED
    # The list is the first baseline's to the byte, but its id is not the one of this run.
    assert seen(expectation, run(ids[3], ids[0])) == CHANGED


def test_a_list_that_equals_a_baselines_is_still_held_to_its_ties():
    def run(inside, outside):
        return {"state": {"rows": rows(inside), "total": outside}}

    expectation = expect(lambda n: run(500 + n, 500 + n))
    assert seen(expectation, **run(500, 500)) == []
    assert seen(expectation, **run(500, 501)) == ["outcome-diverged"]


@pytest.mark.parametrize(
    ("usual", "own"),
    [
        (lambda n: int(NOW) + 10 * n, int(NOW) + 1),
        (lambda _: 0.1 + 0.2, 0.3),
        (lambda _: {"$set": [1, 2]}, {"$set": [2, 1]}),
        (lambda _: {new_id(): 1}, {new_id(): 1}),
    ],
    ids=["time", "float", "set", "key"],
)
def test_what_may_vary_may_do_so_in_a_long_list(usual, own):
    expectation = expect(lambda n: {"attempts": posted(usual(n))})
    assert not expectation.doubts
    assert seen(expectation, posted(own)) == []


@pytest.mark.parametrize(
    "declared",
    [
        {"ignore": [f"api/rows:rows.{4 * LONG}.last"]},
        {"ignore": ["*.last"]},
        {"tolerance": {"api/rows:rows.*.last": 1}},
    ],
)
def test_a_declaration_reaches_into_a_long_list(declared):
    assert seen(expect(lambda _: {"attempts": posted()}, compare=declared), posted(2)) == []


def test_a_long_list_is_quoted_as_a_short_one_is():
    expectation = expect(lambda _: {"attempts": [post("/rows", {"rows": 0})]})
    trial = history([post("/rows", {"rows": [{"b": 1.0, "a": 2.5}] * LONG})], killed=True)
    shape = expectation.compare(trial).unequal[0].differences[0].actual
    assert json.dumps(shape[0]) == '{"a": 2.5, "b": 1}'
    assert judge(trial, expectation).damage


@pytest.mark.parametrize(
    ("last", "declared", "secret"),
    [
        ({"password": SECRET}, [], SECRET),
        (["--api-key", SECRET], [], SECRET),
        (f"https://shop.test/?token={SECRET}", [], SECRET),
        (["-----BEGIN PRIVATE KEY-----", "M" * 20, "-----END PRIVATE KEY-----"], [], "M" * 20),
        ({SECRET: 1}, [SECRET], SECRET),
        (base64.b64encode(SECRET.encode()).decode(), [SECRET], "Y29ycmVjdC1ob3JzZS03"),
        (987654321, ["987654321"], "987654321"),
    ],
)
def test_a_secret_in_a_long_list_is_redacted_there_and_elsewhere(last, declared, secret):
    raw = history(posted(last), state={"note": f"it was {secret}"})
    assert secret not in redacted(raw, b"key", declared, {}).model_dump_json()
    assert secret in raw.model_dump_json()


def test_all_of_a_long_list_under_a_secret_name_is_redacted():
    raw = history([post("/rows", {"passwords": [f"word-{n}-long" for n in range(LONG)]})])
    assert "-long" not in redacted(raw, b"key", [], {}).model_dump_json()


def test_a_body_that_runs_share_is_left_as_it_was_sent():
    sent = {"metadata": {"a": "1"}, "metadata[b]": "2", "rows": rows()}
    body = shared_body_of(json.dumps(sent).encode(), "application/json")
    assert stripe.fields_in(body)["metadata"] == {"a": "1", "b": "2"}
    assert shared_body_of(json.dumps(sent).encode(), "application/json") is body
    assert body == sent


def test_a_long_text_has_the_same_tokens_wherever_it_is_cut():
    chance = random.Random(1)

    def word():
        data = chance.randbytes(16)
        forms = uuid.UUID(bytes=data), base64.b64encode(data).decode(), chance.random(), "é-x_1"
        return f"{chance.choice(forms)}{chance.choice([' ', ',', chr(10), chr(160), '='])}"

    texts = ["".join(word() for _ in range(count)) for count in (1, 3, 20_000)]
    assert tokens_in(texts) == {token for text in texts for token in tokens_of(text)}


def test_the_tokens_of_prose_take_less_memory_than_twice_its_size():
    prose = "the same few words " * 200_000
    tracemalloc.start()
    try:
        assert tokens_in([prose]) == {"the", "same", "few", "words"}
        assert tracemalloc.get_traced_memory()[1] < 2 * len(prose)
    finally:
        tracemalloc.stop()
