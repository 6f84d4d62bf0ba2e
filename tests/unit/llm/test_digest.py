"""Which differences between two questions change their digest, and which do not."""

import base64
import random
import string
import time
import uuid
from dataclasses import replace

import pytest
from asking import CLOCK, clock_at, question
from hypothesis import given
from hypothesis import strategies as st

from drillkit.llm.conversation import Answer, Call, Message, Thought, Tool
from drillkit.llm.declaration import model_apis
from drillkit.llm.recording.digest import normalise, text_digest

APIS = model_apis()
NEXT_MONTH = clock_at(2027, 1, 4, 9, 5, 0)
USER_SAYS_HELLO = {"role": "user", "content": "Hello"}
BASE62 = string.ascii_letters + string.digits
ID_MAKERS = [
    lambda rng: str(uuid.UUID(int=rng.getrandbits(128))),
    lambda rng: rng.randbytes(16).hex(),
    lambda rng: "id_" + rng.randbytes(12).hex(),
    lambda rng: "call_" + "".join(rng.choices(BASE62, k=24)),
    lambda rng: base64.urlsafe_b64encode(rng.randbytes(18)).decode(),
    lambda rng: f"functions.refund:{rng.randrange(10**6)}",
]


def digest(*messages, clock=CLOCK, secrets=(), **fields):
    return normalise(question(*messages, **fields), clock, secrets).digest


def thread(call_id, order, parcel):
    call = Call(name="track", arguments={"order": order, parcel: True}, id=call_id)
    return question(
        f"Where is {order}?",
        Message("assistant", calls=(call,)),
        Message("tool", f'{{"log": "sent\\n{parcel}", "for": "{order}"}}', answers=call_id),
    )


def reply(order, parcel):
    call = Call(name="notify", arguments={"parcels": [parcel], order: "late"})
    return Answer(text=f"Order {order} is in {parcel}.", calls=(call,))


@given(st.integers(), st.lists(st.sampled_from(ID_MAKERS), min_size=3, max_size=3))
def test_renaming_ids_keeps_the_digest_and_renames_the_answer(seed, makers):
    rng = random.Random(seed)
    first, second = ([make(rng) for make in makers] for _ in range(2))
    recorded, replayed = (normalise(thread(*ids), CLOCK) for ids in (first, second))
    stored = recorded.placeholders.hide(reply(*first[1:]))

    assert recorded.digest == replayed.digest
    assert not any(each in stored.model_dump_json() for each in first)
    assert replayed.placeholders.restore(stored) == reply(*second[1:])


def test_links_between_ids_count():
    one, other = (str(uuid.uuid4()) for _ in range(2))
    assert digest(f"{one} and {other}, then {one}") != digest(f"{one} and {other}, then {other}")


def test_a_call_id_is_an_id_whatever_it_looks_like():
    def asked(first, second, answered):
        calls = tuple(Call(name="look", arguments={}, id=each) for each in (first, second))
        return digest(Message("assistant", calls=calls), Message("tool", "1", answers=answered))

    assert asked("1", "2", "1") == asked("a", "b", "a") != asked("a", "b", "b")


@pytest.mark.parametrize(
    ("today", "later"),
    [
        ("2026-12-25T12:30:03.120394+00:00", "2027-01-04T09:05:00.000001+00:00"),
        ("2026-12-25 12:30:00", "2027-01-04 09:05:02"),
        ("2026-12-25 12:30", "2027-01-04 09:05"),
        ("expires 2027-01-24T12:30:04Z", "expires 2027-02-03T09:05:01Z"),
        ("2026-12-25", "2027-01-04"),
        ("since 2026-12-25T00:00:00", "since 2027-01-04T00:00:00"),
        ("Friday, December 25, 2026", "Monday, January 04, 2027"),
        ("Fri Dec 25, 2026", "Mon Jan 4, 2027"),
        ("25th December 2026 at 12:30 PM", "4th January 2027 at 9:05 AM"),
        ("2026-12-25 (Friday)", "2027-01-04 (Monday)"),
        ("Fri Dec 25 12:30:01 2026", "Mon Jan  4 09:05:00 2027"),
        ("report_20261225_123002.pdf", "report_20270104_090500.pdf"),
        (f"{CLOCK.start + 1.25}", f"{NEXT_MONTH.start:.0f}"),
        ("12:30:01 to 12:30:01", "09:05:01 to 09:05:02"),
        ("http://127.0.0.1:40111/orders", "http://172.18.0.1:35002/orders"),
        ("/dev/shm/drillkit-k_3ab/process-0/trial/a", "/tmp/drillkit-zzzzzzzz/docker-11/trial/a"),
    ],
)
def test_what_differs_between_drills_is_normalised_and_mapped_back(today, later):
    recorded = normalise(question(f"It is {today}."), CLOCK)
    replayed = normalise(question(f"It is {later}."), NEXT_MONTH)
    assert recorded.digest == replayed.digest
    assert text_digest(today, CLOCK) == text_digest(later, NEXT_MONTH)
    restored = replayed.placeholders.restore(recorded.placeholders.hide(Answer(text=today)))
    assert restored.text.split(" to ")[0] == later.split(" to ")[0]


def test_the_local_date_is_today_too(monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "EAST-13")
            time.tzset()
            assert digest("2026-12-26 01:30") == digest("2026-12-25 12:30")
    finally:
        time.tzset()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("due 2026-03-01", "due 2026-03-02"),
        ("2026-05-03T10:00:00", "2026-05-03T11:00:00"),
        ("2026-05-03T10:00:00.000Z", "2026-05-04T10:00:00.000Z"),
        ("March 1, 2026", "March 2, 2026"),
        ("at 10:30", "at 11:30"),
        ("4000 cents", "400000 cents"),
        ("2000000000 cents", "3000000000 cents"),
        ("123456789.50 euros", "123456780.50 euros"),
        ("rate 0.123456789", "rate 0.987654321"),
        ("T-310", "T-311"),
        ("responsibilities", "misunderstanding"),
        ("getUserById", "getPostByUrl"),
        ("3f9a2c1b77-receipt", "3f9a2c1b77-refund"),
    ],
)
def test_constants_and_amounts_are_content(one, other):
    assert digest(one) != digest(other)
    assert text_digest(one, CLOCK) != text_digest(other, CLOCK)
    assert digest(one) == digest(one, clock=NEXT_MONTH)


def test_the_digest_covers_what_bears_on_the_answer():
    image = "data:image/png;base64," + "aB3dEf6h/" * 100
    plain = question("Hello")
    changes = [
        {},
        {"messages": (Message("system", "Hello"),)},
        {"messages": (Message("user", "Hello", attachments=(image,)),)},
        {"messages": (Message("user", "Hello", attachments=(image.replace("3d", "4d"),)),)},
        {"tools": (Tool("look", "", {}),)},
        {"tools": (Tool("look", "Looks.", {}),)},
        {"tools": (Tool("look", "", {"required": ["at"]}),)},
        {"tool_choice": "none"},
        {"forced_tool": "look"},
        {"output_schema": {}},
        {"settings": {"temperature": 1}},
    ]
    assert len({normalise(replace(plain, **x), CLOCK).digest for x in changes}) == len(changes)


def test_the_digest_leaves_out_the_rest():
    def thinking(signature):
        return Message("assistant", thoughts=(Thought(text="Hm.", signature=signature),))

    one = question(thinking("a"), settings={"top_p": 1, "seed": 2})
    other = question(thinking("b"), settings={"seed": 2, "top_p": 1})
    assert normalise(one, CLOCK).digest == normalise(replace(other, model="x"), CLOCK).digest


@pytest.mark.parametrize("api", ["chat", "responses", "messages", "azure"])
def test_how_a_request_is_delivered_and_labelled_has_no_bearing(api):
    body = {"model": "a", "input" if api == "responses" else "messages": [USER_SAYS_HELLO]}
    more = {"model": "b", "stream": True, "metadata": {"user_id": "u"}}
    if api != "messages":
        more |= {"user": "u", "stream_options": {"include_usage": True}}
    plain, other = (normalise(APIS[api].read_request(x), CLOCK) for x in (body, body | more))
    assert plain.digest == other.digest


def test_an_id_that_is_a_number_comes_back_as_a_number():
    def answer(order):
        return Answer(calls=(Call(name="refund", arguments={"order": order, "cents": 250}),))

    stored = normalise(question("Refund 731904468215"), CLOCK).placeholders.hide(
        answer(731904468215)
    )
    replayed = normalise(question("Refund 550182937461"), CLOCK)
    assert replayed.placeholders.restore(stored) == answer(550182937461)


def test_a_secret_is_a_placeholder_and_one_that_the_request_lacks_is_redacted():
    recorded = normalise(question("Use open sesame"), CLOCK, ["open sesame", "other one", "Use"])
    replayed = normalise(question("Use swordfish"), CLOCK, ["swordfish"])
    stored = recorded.placeholders.hide(Answer(text="xopen sesamex or other one"))
    assert recorded.digest == replayed.digest
    assert replayed.placeholders.restore(stored).text == "xswordfishx or [redacted]"


@pytest.mark.parametrize("unit", ["a", "aB", "a-", "/a", "1.", "12:", "1", " ", "3f9a2c1b ", "\\"])
def test_the_work_is_linear(unit):
    started = time.process_time()
    digest(unit * (200_000 // len(unit)))
    assert time.process_time() - started < 5  # Quadratic work would take minutes.
