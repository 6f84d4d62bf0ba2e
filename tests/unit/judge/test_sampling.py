"""Telling a model's own noise from damage."""

import random

import pytest
from histories import history, said

from drillkit.judge.baseline.sampling import Culprit, culprit, rate, redrawn
from drillkit.records.history import TaskRun


@pytest.mark.parametrize(
    ("diverged", "runs", "low", "high"),
    [(0, 10, 0, 0.278), (10, 10, 0.722, 1), (5, 20, 0.112, 0.469)],
)
def test_intervals_are_wilsons(diverged, runs, low, high):
    found = rate(diverged, runs)
    assert (found.low, found.high) == (low, high)


@pytest.mark.parametrize(
    ("control", "swap", "runs", "expected"),
    [
        (0, 1, 1, Culprit.UNCLEAR),
        (0, 3, 3, Culprit.SWAP),
        (0, 2, 10, Culprit.UNCLEAR),
        (3, 4, 10, Culprit.NOISE),
        (2, 19, 20, Culprit.SWAP),
        (10, 10, 10, Culprit.UNCLEAR),
    ],
)
def test_who_is_blamed(control, swap, runs, expected):
    assert culprit(rate(control, runs), rate(swap, runs)) is expected


@pytest.mark.parametrize("runs", [3, 10, 50])
@pytest.mark.parametrize("noise", [0.05, 0.3, 0.5])
def test_noise_alone_is_seldom_laid_on_the_swap(runs, noise):
    draws = random.Random(1)

    def sample():
        return rate(sum(draws.random() < noise for _ in range(runs)), runs)

    assert sum(culprit(sample(), sample()) is Culprit.SWAP for _ in range(1000)) < 25


def test_only_answers_that_the_run_went_on_with_count():
    def answer(task, life, variant, question="q"):
        return said(task=task, life=life, question=question).model_copy(update={"variant": variant})

    calls = [answer("a/x", 0, 0), answer("b", 0, 1), answer("b", 0, 0, "once"), answer("b", 1, 2)]
    run = history(killed=True, calls=calls)
    stored = [TaskRun(name="a", position=[(0, 1)], started=0, stored=True)]
    dead = run.lives[0].model_copy(update={"tasks": stored})
    assert redrawn(run.model_copy(update={"lives": (dead, run.last)})) == {"q": (0, 2)}
    assert redrawn(history(calls=[answer("a", 0, 0), answer("b", 0, 1)])) == {}
