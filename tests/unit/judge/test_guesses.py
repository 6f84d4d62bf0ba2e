"""Damage that rests on a guess of `init` is a doubt, and all other damage stays."""

import pytest
from histories import expect, history, post, scenario

from drillkit.judge.compare.damage import judge
from drillkit.judge.guesses import guess_notes
from drillkit.records.attempts import Attempt

CALL = Attempt(service="tool", method="CALL", path="/notify", task="node")
ALL = [
    *("tools.notify", "services.api.routes./v*/query", "services.api.idempotency"),
    *("target.approvals", "target.server.start"),
]


def judged(usual, after_a_kill, guesses=ALL, **facts):
    expectation = expect(lambda _: {"attempts": usual}, guesses=guesses, tools={"notify": "effect"})
    return judge(history(after_a_kill, killed=True, **facts), expectation)


def twice(effect, **other):
    return [effect], [effect, effect.model_copy(update={"life": 1, **other})]


@pytest.mark.parametrize(
    ("effect", "key", "line"),
    [
        (CALL, "tools.notify", "notify: read-only"),
        (post("/v1/query", created=None), ALL[1], '"/v*/query", method: POST, read: true'),
        (post("/charges", key="k", created=None), ALL[2], "idempotency: stripe"),
    ],
)
def test_a_repeat_is_a_doubt_until_its_guess_is_confirmed(effect, key, line):
    judgement = judged(*twice(effect))
    (doubt,) = judgement.doubts
    assert (judgement.result.verdict, doubt.code) == ("inconclusive", "rests-on-guess")
    assert f"`{key}`" in doubt.message
    assert line in doubt.detail

    confirmed = judged(*twice(effect), guesses=[each for each in ALL if each != key])
    assert (confirmed.result.verdict, confirmed.doubts) == ("fail", [])


@pytest.mark.parametrize("keys", [(None, None), ("first", "second")])
def test_a_repeat_that_no_guess_could_excuse_fails_beside_one_that_it_could(keys):
    usual, repeated = twice(post("/charges", key=keys[0], created=None), key=keys[1])
    judgement = judged([CALL, *usual], [*twice(CALL)[1], *repeated])
    assert [each.subject for each in judgement.damage] == ["POST api/charges"]
    assert len(judgement.doubts) == 1


def test_one_guess_is_one_doubt_whatever_the_damage():
    (repeated,), (lost,) = judged(*twice(CALL)).doubts, judged([CALL], []).doubts
    assert repeated.message == lost.message
    assert ("duplicate-effect" in repeated.detail, "lost-effect" in lost.detail) == (True, True)


def test_a_guessed_effect_does_not_hide_another_outcome():
    judgement = judged(*twice(CALL), state={"total": 2})
    assert [each.kind for each in judgement.damage] == ["outcome-diverged"]


def test_a_crash_rests_on_the_approvals_only_for_want_of_an_answer():
    crash = {"exit_status": 1, "guesses": ["target.approvals"]}
    assert judged([], [], **crash, result={"unanswered": "Sure?"}).result.verdict == "inconclusive"
    assert judged([], [], **crash).result.verdict == "fail"
    assert judged([], [], exit_status=1, guesses=["target.resume"]).result.verdict == "inconclusive"


def test_a_verdict_names_the_guesses_that_could_hide_damage():
    tools = {"search": "read-only", "look": "read-only", "notify": "effect"}
    api = {"routes": [{"path": "/find", "read": True}]}
    guesses = ["tools.search", "tools.notify", "services.api.routes./find", ALL[2]]
    (note,) = guess_notes(scenario(api, tools=tools, guesses=guesses))
    assert "for tools.search and services.api.routes./find." in note
    assert list(guess_notes(scenario(api, tools=tools))) == []
