"""The judge on recorded drills: as they were, with one thing spoiled, and harmlessly changed."""

import random
from collections import Counter

import pytest
from known_answers import KNOWN
from mutation.harmless import CHANGES
from mutation.score import REPORTED, UNLISTED, all_mutants, fate_of, sample
from recordings import NAMES, recording

from drillkit.judge.compare.damage import judge


def test_every_case_is_recorded():
    assert set(KNOWN) <= set(NAMES)


@pytest.mark.parametrize("name", KNOWN)
def test_a_recorded_case_gets_its_known_answer(name):
    case, own = KNOWN[name], recording(name)
    assert {judge(trial, own.expectation).result.verdict for trial in own.passing} <= {"pass"}
    if case.verdict == "pass":
        assert own.passing
        assert not (own.others or own.expectation.doubts)
    elif own.others:  # Else a swap, or the runs with no kill, decide it.
        confirmed = {
            x.observed for trial in own.others for x in judge(trial, own.expectation).suspected
        }
        judgements = [judge(trial, own.expectation, confirmed) for trial in own.others]
        assert all(case.accepts(each.result.verdict) for each in judgements)
        kinds = {damage.kind for each in judgements for damage in each.damage}
        assert not kinds or kinds & set(case.kinds)
    else:
        assert own.expectation.scenario.swap or own.expectation.doubts


def test_each_mutant_is_reported_or_falls_under_a_mask_that_is_shown():
    mutants = sample(all_mutants(seed=1), 1500, seed=1)
    fates = [(fate_of(name, mutant), name, mutant.place, mutant.kind) for name, mutant in mutants]
    assert [each for each in fates if each[0] == UNLISTED] == []
    assert Counter(fate for fate, *_ in fates)[REPORTED] > 0.8 * len(fates)


@pytest.mark.parametrize("change", CHANGES)
def test_a_harmless_change_raises_no_alarm(change):
    rng, changed = random.Random(1), 0
    for name in NAMES:
        own = recording(name)
        for trial in own.passing:
            other = change(trial, own.baselines[0], rng)
            changed += other != trial
            before, after = (judge(each, own.expectation) for each in (trial, other))
            assert after.result.verdict == "pass", (name, trial.trial.title, after.damage)
            assert len(after.suspected) <= len(before.suspected), (name, after.suspected)
    assert changed > 10
