"""A job's second attempt meets what its first has left."""

import pytest
from histories import expect, history, post

from drillkit.judge.compare.damage import judge
from drillkit.judge.explain.advice import counsel
from drillkit.judge.explain.circumstances import Circumstances
from drillkit.records.attempts import FILE
from drillkit.records.history import TaskRun


def job(ending, name="book"):
    return TaskRun(name=name, job=name, position=[(-1, 0)], started=0, ending=ending)


def found(usual, first, second, **facts):
    """`first` and `second` are how the job's two attempts ended."""
    expectation = expect(lambda _: usual | {"tasks": [job("returned")]})
    trial = history(killed=True, tasks=[job(second, "book#2")], **facts)
    dead = trial.lives[0].model_copy(update={"tasks": (job(first),)})
    trial = trial.model_copy(update={"lives": (dead, trial.last)})
    (damage,) = judge(trial, expectation).damage
    return damage, counsel(damage, Circumstances(trial, expectation))


@pytest.mark.parametrize("first", ["returned", None])
def test_one_that_raises_is_named(first):
    damage, advice = found({"state": {"trip": "booked"}}, first, "raised", state={"trip": "undone"})
    assert (damage.cause, damage.node, advice.declaration) == ("retry-failed", "book", "")


def test_only_a_field_that_is_printed_is_offered_as_output():
    usual = {"state": {"trip": "booked"}}
    damage, advice = found(usual, None, "returned", state={"trip": "undone"})
    assert damage.cause == "not-repeatable"
    assert "state:trip" in advice.declaration and "output:" not in advice.declaration


@pytest.mark.parametrize(
    ("first", "cause"), [("returned", "file-rewritten"), (None, "not-repeatable")]
)
def test_one_that_changes_a_file_again_is_named(first, cause):
    def file(balance, **facts):
        return [post("/a.json", {"balance": balance}, "book", method=FILE, created=None, **facts)]

    damage, advice = found({"attempts": file(90)}, first, "returned", attempts=file(80, life=1))
    assert damage.cause == cause
    assert ("on top of what was there" in advice.why) == (cause == "file-rewritten")
