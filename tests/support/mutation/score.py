"""What becomes of a mutant: it is reported, or falls under a mask that is shown, or survives."""

import functools
import random
import re

from recordings import NAMES, recording

from drillkit.judge.compare.damage import judge
from mutation.mutants import mutants_of

REPORTED, UNLISTED = "reported", "UNLISTED SURVIVOR"

# For the words of each mask, the mutations that it may hide. None stands for any.
_NEAR = {"number", "figure", "word", "zero", "flipped", "item repeated", "vanishes", "reversed"}
_MAY_HIDE = {
    "its value": None,
    "an id, compared": {"renamed"},
    "its content between steps": None,
    "its order": {"changed places", "repeat moved"},
    "its repeats": {"repeated", "lost", "repeat moved"},
    "its loss": {"lost", "changed places"},
    "the order of its items": {"reversed"},
    "the order and some of its items": _NEAR,
    "its exact value": {"number", "zero", "far"},
    "some of the numbers": {"figure"},
    "a difference of up to": {"number", "figure"},
    "a credential": {"another id", "id cut short", "another time"},
    "logs and progress": None,
}
# What survives under no mask, for a reason that docs/explanation/trust.md gives.
_LISTED = {
    **dict.fromkeys(
        [("interim before the kill", x) for x in ("another id", "id cut short", "number", "far")],
        "listed: an id between the steps of a killed life",
    ),
    **dict.fromkeys(
        [("interim", "type"), ("interim before the kill", "type")],
        "listed: an id between steps turns from a number into a text",
    ),
    ("leftover", "other path"): "listed: a strange file in the first reading after a kill",
}


def all_mutants(seed):
    """Each with its recording."""
    rng = random.Random(seed)
    return [
        (name, mutant)
        for name in NAMES
        for trial in recording(name).passing
        for mutant in mutants_of(trial, recording(name).baselines, rng)
    ]


def sample(mutants, count, seed):
    """In turns from each kind, so that the rare ones are all among them."""
    rng, by_kind = random.Random(seed), {}
    for name, mutant in rng.sample(mutants, len(mutants)):
        by_kind.setdefault((mutant.part, mutant.kind), []).append((name, mutant))
    ranked = [(turn, each) for own in by_kind.values() for turn, each in enumerate(own)]
    return [each for _, each in sorted(ranked, key=lambda pair: pair[0])[:count]]


def fate_of(name, mutant):
    expectation = recording(name).expectation
    judgement = judge(mutant.make(), expectation)
    # A repeat of this trial would show the same, which confirms a suspicion.
    if judgement.damage or judgement.doubts or _keys(judgement) - _honest_suspicions(name):
        return REPORTED
    for mask in (masks := expectation.masks):
        for words, kinds in _MAY_HIDE.items():
            may_hide = mask.what.startswith(words) and (kinds is None or mutant.kind in kinds)
            if may_hide and _covers(mask.where, mutant.place):
                return f"masked: {words}"
    is_an_id = any(x.what.startswith("an id") and _covers(x.where, mutant.place) for x in masks)
    is_listed = is_an_id or mutant.part == "leftover"
    return _LISTED.get((mutant.part, mutant.kind), UNLISTED) if is_listed else UNLISTED


def _covers(where, place):
    pattern = ".*".join(map(re.escape, re.split(r"\*|<[^>]*>", where)))
    return bool(re.fullmatch(rf"{pattern}([:.].*)?", place, re.DOTALL))


def _keys(judgement):
    return {(each.observed, each.what) for each in judgement.suspected}


@functools.cache
def _honest_suspicions(name):
    own = recording(name)
    return {key for trial in own.passing for key in _keys(judge(trial, own.expectation))}
