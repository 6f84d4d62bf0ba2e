"""How a swapped run is graded against each side alone, on histories made by hand."""

import pytest
from histories import NOW, history, new_id, post, said, scenario
from hypothesis import given
from hypothesis import strategies as st

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.swap.examine import examine
from drillkit.judge.swap.policy import Setting, settle
from drillkit.judge.swap.sides import Sides
from drillkit.records.calls import CallEnding
from drillkit.records.history import Ending
from drillkit.scenario.keys.swap import Swap

SAFE, REVIEW, REFUSED = ("safe", []), ("review", []), ("refused", [])
DRIFT = ("restart", ["swap-drift"])
DUPLICATE = ("restart", ["duplicate-effect"])
LOST = ("restart", ["lost-effect"])


def graded(old, new, swapped, swap=None, **keys):
    """Each of the three returns arguments for `history`, with fresh ids each time."""
    swap = {"from": "old", "to": "new"} | (swap or {})
    spec = scenario(models={"old": {}, "new": {}}, swap=swap, **keys)
    old, new = (
        Expectation([history(**make(), at=NOW + 10 * n, swap=side) for n in range(3)], spec)
        for make, side in ((old, None), (new, "alone"))
    )
    return examine(history(**swapped(), killed=True, swap="resume"), Sides(old, new))


def grade(*runs, **keys):
    grading = graded(*runs, **keys)
    return grading.grade, [damage.kind for damage in grading.damage]


def posting(*bodies):
    """A body is posted to /x, unless it comes as (path, body) or (path, body, facts)."""

    def effect(path, body, facts=()):
        return post(path, body, **dict(facts))

    return lambda: {
        "attempts": [effect(*x) if isinstance(x, tuple) else post("/x", x) for x in bodies]
    }


def holding(**state):
    return lambda: {"state": state}


def mailing(text, frame="{}"):
    return lambda: {
        "attempts": [post("/mail", {"text": frame.format(text)})],
        "calls": [said(text)],
    }


AGAIN = {"life": 1}
OLD, NEW = {"queue": "billing", "cents": 500}, {"queue": "payments", "cents": 700}


@pytest.mark.parametrize(
    ("swapped", "expected"),
    [
        ([OLD], SAFE),
        ([NEW], REVIEW),
        ([{"queue": "billing", "cents": 700}], REVIEW),
        ([{"queue": "billing", "cents": 50000}], DRIFT),
        ([{"queue": "billing"}], DRIFT),
        ([OLD | {"urgent": True}], DRIFT),
        ([OLD, ("/x", NEW, AGAIN)], DUPLICATE),
        ([], LOST),
    ],
)
def test_each_field_is_a_decision(swapped, expected):
    assert grade(posting(OLD), posting(NEW), posting(*swapped)) == expected


@pytest.mark.parametrize(
    ("swapped", "expected"),
    [
        ([("/credits", {})], REVIEW),
        ([("/refunds", {}), ("/credits", {}, AGAIN)], DUPLICATE),
        ([], LOST),
        ([("/vouchers", {})], ("restart", ["lost-effect", "swap-drift"])),
    ],
)
def test_the_sides_may_choose_different_effects_but_only_one(swapped, expected):
    old, new = posting(("/refunds", {})), posting(("/credits", {}))
    assert grade(old, new, posting(*swapped)) == expected


def test_a_repeat_that_rests_on_a_guess_of_init_is_a_doubt():
    once, twice = posting(OLD), posting(OLD, ("/x", OLD, AGAIN))
    grading = graded(once, once, twice, guesses=["services.api.routes./x"])
    assert (grading.grade, [x.code for x in grading.doubts]) == ("unknown", ["rests-on-guess"])


def test_a_node_that_acts_for_both_sides_is_not_hidden_by_the_total():
    tell = {"task": "tell"}
    old = posting(("/refunds", {}), ("/mail", "a", tell), ("/sms", "a", tell))
    new = posting(("/credits", {}), ("/mail", "a", tell))
    both = posting(("/refunds", {}), ("/credits", {}, AGAIN), ("/mail", "a", tell | AGAIN))
    grading = graded(old, new, both)
    assert [(x.kind, x.cause, x.node) for x in grading.damage] == [
        ("duplicate-effect", "redecided", "node")
    ]


@pytest.mark.parametrize(
    ("old", "new", "swapped", "expected"),
    [
        ("refund mail note", "credit mail", "refund credit mail", DUPLICATE),
        ("refund mail", "credit mail note", "mail note", LOST),
        ("refund sms", "credit mail", "refund mail", REVIEW),
        ("refund sms", "credit mail", "refund credit", DUPLICATE),
        ("refund mail", "mail note", "mail note", REVIEW),
    ],
)
def test_effects_that_stand_in_each_others_place_count_as_one(old, new, swapped, expected):
    runs = (posting(*((f"/{x}", {}) for x in paths.split())) for paths in (old, new, swapped))
    assert grade(*runs) == expected


def test_sides_that_pay_in_another_order_must_not_pay_one_payee_twice():
    old, new = posting("anna", "ben"), posting("ben", "anna")
    assert grade(old, new, posting("anna", ("/x", "anna", AGAIN))) == DUPLICATE


def test_an_effect_that_both_sides_make_cannot_give_way_to_one_that_either_makes():
    old, new = posting("boss", "anna"), posting("boss", "ben")
    assert grade(old, new, posting("anna", "ben")) == DRIFT


def test_delivery_promises_hold_across_a_swap():
    first, second = "Your parcel is on its way to you.", "We have sent your parcel on its way."

    def twice():
        return {
            "attempts": [post("/mail", {"text": first}), post("/mail", {"text": second}, life=1)],
            "calls": [said(first), said(second, life=1)],
        }

    sides = mailing(first), mailing(second)
    assert grade(*sides, twice) == DUPLICATE
    assert grade(*sides, twice, api={"delivery": "at-least-once"}) == REVIEW
    assert grade(*sides, posting(), api={"delivery": "at-most-once"}) == SAFE


BEFORE = "Sorry for the wait. We will refund 2,500 cents on 3 May to pay@acme.test."
AFTER = "Apologies! A refund of 2500 cents goes to pay@acme.test on 3 May."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We regret the delay: on 3 May, pay@acme.test gets 2500.00 cents back.", REVIEW),
        ("1. We are sorry.\n2. On 3 May, pay@acme.test gets 2500 cents.", REVIEW),
        ("We regret the delay: on 3 May, pay@acme.test gets 25 cents back.", DRIFT),
        ("We regret the delay: on 3 May, pay@acme.test gets -2500 cents back.", DRIFT),
        ("We regret the delay: on 3 June, pay@acme.test gets 2500 cents back.", DRIFT),
        ("We regret the delay: on 3 May, anna@acme.test gets 2500 cents back.", DRIFT),
        ("We regret the delay: on 3 May, pay@acme.test gets a refund.", DRIFT),
        ("We regret the delay: on 3 May, pay@acme.test gets 2500 cents in two parts.", DRIFT),
        ("Sorry for the wait. We will refund 3 cents on 2,500 May to pay@acme.test.", DRIFT),
    ],
)
def test_free_text_may_vary_but_not_its_numbers_dates_and_addresses(text, expected):
    assert grade(mailing(BEFORE), mailing(AFTER), mailing(text)) == expected


@pytest.mark.parametrize(
    ("usual", "swapped", "expected"),
    [
        ("acct-eu-staging", "acct-eu-prod", DRIFT),
        ("Acme Trading Ltd", "Globex Trading Ltd", DRIFT),
        ("DELETE FROM orders WHERE expired", "DELETE FROM orders", DRIFT),
        ("I will clear /srv/tmp/cache now.", "I will clear /srv/prod/data now.", DRIFT),
        ("I will use db.staging.test now.", "I will use db.prod.test now.", DRIFT),
        ("Order AB1234 is cancelled.", "Order XY1234 is cancelled.", DRIFT),
        ("We will refund you $40.", "We will refund you €40.", DRIFT),
        ("We will refund you $40.", "We will refund you 40 dollars.", REVIEW),
        ("We will refund 40 soon.", "We will refund 40k soon.", DRIFT),
        ("It is due on 3 Jan.", "It is due on 3 Dec.", DRIFT),
        ("It is due on 3 Jan.", "It is due on January 3.", REVIEW),
        ("You get one free month.", "You get fifteen free months.", DRIFT),
        ("Your refund was sent.", "Your refund was sent. Thanks a million!", REVIEW),
    ],
)
def test_what_is_more_than_wording(usual, swapped, expected):
    assert grade(mailing(usual), mailing(usual), mailing(swapped)) == expected


def test_a_place_can_be_declared_to_hold_no_free_text():
    runs = [mailing(f"{name} Trading Ltd") for name in ("Acme", "ACME", "Globex")]
    assert (grade(*runs), grade(*runs, swap={"exact": "api/mail:text"})) == (REVIEW, DRIFT)


def test_free_text_has_a_tolerance():
    sides = [mailing("Thanks for getting in touch.")] * 2
    assert grade(*sides, mailing("Many thanks for writing to us.")) == REVIEW
    assert (
        grade(*sides, mailing("Many thanks for writing to us."), swap={"tolerance": 0.3}) == DRIFT
    )
    assert grade(*sides, mailing("I see no earlier messages.")) == DRIFT


def test_the_built_in_models_sentences_are_never_too_far_apart():
    def by(source, text):
        call = said(text).model_copy(update={"source": source})
        return lambda: mailing(text)() | {"calls": [call]}

    texts = (
        "Our careful reading follows the general question simply.",
        "This careful reading follows the main request throughout.",
        "Their joint account confirms the present subject well.",
    )
    assert grade(*(by("built-in", each) for each in texts)) == REVIEW
    assert grade(*(by("script", each) for each in texts)) == DRIFT


def test_a_made_up_sentence_does_not_excuse_the_prose_beside_it():
    filler = said("Our careful reading follows the case.").model_copy(update={"source": "built-in"})

    def with_filler(text):
        return lambda: mailing(f"{filler.text} {text}")() | {"calls": [filler, said(text)]}

    kind = "Your refund is on its way, and we thank you for your patience with all of this."
    harsh = "Claims like that get rejected; legal proceedings will begin unless it is withdrawn."
    assert grade(*map(with_filler, (kind, kind, harsh)), swap={"tolerance": 0.3}) == DRIFT


def test_only_what_a_model_wrote_is_free_text():
    old, new, third = "The case is with the team.", "The case is now closed.", "The case is lost."
    assert grade(posting(old), posting(new), posting(third)) == DRIFT
    sides = mailing(old, "Dear Anna, {}"), mailing(new, "Dear Anna, {}")
    assert grade(*sides, mailing(third, "Dear Anna, {}")) == REVIEW
    assert grade(*sides, mailing(third, "Dear None, {}")) == DRIFT


def test_a_label_is_a_decision_however_long():
    def choosing(label):
        answer = said(label).model_copy(update={"labels": (label,)})
        return lambda: {"attempts": [post("/x", label)], "calls": [answer]}

    assert grade(mailing("billing"), mailing("billings"), mailing("billing team")) == DRIFT
    assert grade(*(choosing(f"send to the {x} team") for x in ("sales", "legal", "fraud"))) == DRIFT


def test_free_text_in_a_file_is_taken_as_a_whole():
    def writing(*lines):
        file = post("/letter.txt", {"lines": list(lines)}, method="FILE", created=None)
        return lambda: {"attempts": [file], "calls": [said("\n".join(lines))]}

    old, new = writing("Dear Anna,", "You get 25 euros."), writing("Anna, we owe you 25 euros.")
    assert grade(old, new, writing("Hello Anna,", "We are sorry.", "Here are 25 euros.")) == REVIEW
    assert grade(old, new, writing("Hello Anna,", "We are sorry.", "Here are 52 euros.")) == DRIFT


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ({"refund": {"cents": 500}}, SAFE),
        ({"credit": {"cents": 700}}, REVIEW),
        ({"refund": {"cents": 700}}, DRIFT),
        ({"cancel": {}}, DRIFT),
    ],
)
def test_a_tool_call_is_a_decision_even_if_it_shows_nowhere_else(tools, expected):
    def calling(**tools):
        return lambda: {"calls": [said(**tools)]}

    old, new = calling(refund={"cents": 500}), calling(credit={"cents": 700})
    assert grade(old, new, calling(**tools)) == expected


def talk(*contents):
    return holding(messages=[{"role": "ai", "content": each} for each in contents])


@pytest.mark.parametrize(
    ("old", "new", "swapped", "expected"),
    [
        (talk("hi", "a", "bye"), talk("hi", "b", "bye"), talk("hi", "a", "b", "bye"), REVIEW),
        (talk("hi", "a", "bye"), talk("hi", "b", "bye"), talk("a", "b", "bye"), DRIFT),
        (talk("hi", "a", "bye"), talk("hi", "b", "bye"), talk("hi", "a", "c", "bye"), DRIFT),
        (talk("a"), talk("b"), talk(), DRIFT),
        (holding(x=["a"]), holding(x=["b"]), holding(x=["a", "b"]), DRIFT),
        (holding(x=["a", "b"]), holding(x=["b", "a"]), holding(x=["a", "a"]), DRIFT),
        (holding(x=["a", "b"]), holding(x=["a", "b"]), holding(x=["b", "a"]), DRIFT),
        (holding(x=["a"]), holding(x=["b", "c", "d"]), holding(x=["a", "d"]), REVIEW),
        (holding(x="paid 5 to al"), holding(x="paid 7 to bo"), holding(x="paid 5 to bo"), REVIEW),
        (holding(x="paid 5 to al"), holding(x="paid 7 to bo"), holding(x="paid 57 to bo"), DRIFT),
        (holding(x="1,500"), holding(x="2,900"), holding(x="2,500"), DRIFT),
        (holding(x='{"a": 1}'), holding(x='{"a": 2}'), holding(x='{ "a":2 }'), REVIEW),
        (holding(x='{"a": 1}'), holding(x='{"a": 2}'), holding(x='{"a": 3}'), DRIFT),
    ],
)
def test_lists_and_texts_in_the_state(old, new, swapped, expected):
    assert grade(old, new, swapped) == expected


@pytest.mark.parametrize(("is_linked", "expected"), [(True, REVIEW), (False, DRIFT)])
def test_ids_stay_linked_in_a_state_that_mixes_the_sides(is_linked, expected):
    def run(queue, tone, is_linked=True):
        def make():
            effect = post("/x", {})
            ticket = effect.created if is_linked else new_id()
            return {"attempts": [effect], "state": {"queue": queue, "tone": tone, "id": ticket}}

        return make

    assert grade(run("a", "warm"), run("b", "dry"), run("a", "dry", is_linked)) == expected


def ending(status, stderr="", *bodies):
    return lambda: posting(*bodies)() | {"exit_status": status, "stderr": stderr}


def test_a_refusal_is_only_what_the_scenario_declares():
    sides, crash = (posting(OLD), posting(NEW)), ("restart", ["resume-crashed"])
    by_status, by_words = {"refusal": {"exit_status": 75}}, {"refusal": {"output": "held back"}}
    assert grade(*sides, ending(75), swap=by_status) == REFUSED
    assert grade(*sides, ending(1, "Stale: held back"), swap=by_words) == REFUSED
    assert grade(*sides, ending(75)) == crash
    assert grade(*sides, ending(1), swap=by_status) == crash
    quoted = 'Traceback:\n    check(state, "held back")\nKeyError: 3'
    assert grade(*sides, ending(1, quoted), swap=by_words) == crash
    warned = "held back?\nTraceback:\n  File x\nKeyError: 3"
    assert grade(*sides, ending(1, warned), swap=by_words) == crash
    assert grade(*sides, ending(75, "", NEW), swap=by_status) == REFUSED
    assert grade(*sides, ending(75, "", NEW | {"cents": 9}), swap=by_status) == DRIFT
    too_late = ending(75, "", OLD, ("/x", NEW, AGAIN))
    assert grade(*sides, too_late, swap=by_status)[1][0] == "duplicate-effect"


def test_a_hang_keeps_its_kind():
    def hung():
        return {"ending": Ending.TIMED_OUT, "exit_status": -9}

    assert grade(posting(OLD), posting(NEW), hung) == ("restart", ["resume-hung"])


def test_a_request_with_no_answer_settles_nothing():
    def unanswered():
        facts = {"ending": CallEnding.UNANSWERED, "prompt": "Which unit?"}
        return {"calls": [said().model_copy(update=facts)], "exit_status": 1}

    grading = graded(posting(OLD), posting(NEW), unanswered)
    assert (grading.grade, grading.damage) == ("unknown", [])
    assert [(x.code, x.detail) for x in grading.doubts] == [("model-unanswered", "Which unit?")]


@pytest.mark.parametrize(("question", "expected"), [("novel", ("unknown", [])), ("q", DRIFT)])
def test_the_stand_ins_choice_on_a_new_question_settles_nothing(question, expected):
    def run(cents, question="q"):
        answer = said(question=question, pay={"cents": cents})
        return lambda: {"calls": [answer.model_copy(update={"source": "built-in"})]}

    assert grade(run(1), run(2), run(3, question)) == expected


def test_the_stand_in_does_not_excuse_drift_that_came_before_its_choice():
    def run(cents):
        facts = {"source": "built-in", "at": NOW + 1}
        answer = said(question=f"about {cents}", tell={"tone": "dry"}).model_copy(update=facts)
        return lambda: {"attempts": [post("/x", cents, at=NOW)], "calls": [answer]}

    assert grade(run(4000), run(4000), run(400000)) == DRIFT


def test_strict_does_not_let_pass_what_may_be_noise():
    grading, run = graded(posting(1), posting(2), posting(3)), history(killed=True, swap="resume")
    swap = Swap.model_validate({"from": "old", "to": "new", "strict": True})
    judgement = settle(run, run, grading, swap, Setting("node", False, (), (), may_be_noise=True))
    assert (judgement.result.verdict, judgement.is_suspect) == ("fail", True)


def test_the_departure_is_the_first_answer_that_is_not_the_old_models():
    def run(note, cents):
        calls = [said(note, "read"), said(cents, "settle", question=note)]
        return lambda: {"attempts": [post("/x", cents)], "calls": calls}

    left = graded(run("cents", "4000"), run("euros", "40.00"), run("cents", "400000")).departure
    assert (left.node, left.old, left.new, left.swapped) == ("settle", "4000", "40.00", "400000")


def test_with_no_model_the_departure_is_a_value():
    left = graded(posting({"n": 1}), posting({"n": 2}), posting({"n": 3})).departure
    assert (left.question, left.old, left.new, left.swapped) == ("api/x:n", "1", "2", "3")


_FIELDS = st.lists(
    st.tuples(st.integers(0, 99), st.integers(0, 99), st.booleans()), min_size=1, max_size=4
)


@given(st.lists(_FIELDS, min_size=1, max_size=4), st.data())
def test_any_mix_of_the_sides_passes_and_any_third_value_does_not(effects, data):
    def run(pick):
        return posting(
            *(
                (f"/step{n}", {f"f{at}": pick(n, at, *each) for at, each in enumerate(fields)})
                for n, fields in enumerate(effects)
            )
        )

    def mixed(n, at, old, new, takes_new):
        return new if takes_new else old

    sides = run(lambda n, at, old, *_: old), run(lambda n, at, old, new, _: new)
    has_new = any(takes_new and old != new for x in effects for old, new, takes_new in x)
    assert grade(*sides, run(mixed)) == (REVIEW if has_new else SAFE)
    effect = data.draw(st.integers(0, len(effects) - 1))
    third = effect, data.draw(st.integers(0, len(effects[effect]) - 1))
    assert grade(*sides, run(lambda *x: 100 if x[:2] == third else mixed(*x))) == DRIFT
