"""The judge accepts every renaming and reordering, and rejects every drop, double and relink."""

import itertools
import random
import secrets
import string
import uuid
from collections import Counter
from dataclasses import dataclass, replace

from histories import expect, kinds
from histories import post as make_post
from hypothesis import assume, given
from hypothesis import strategies as st

from drillkit.judge.compare.matching import Fact, match

ID_STYLES = {
    "uuid": lambda rng: str(uuid.UUID(int=rng.getrandbits(128))),
    "hex": lambda rng: f"ord_{rng.getrandbits(64):016x}",
    "stripe": lambda rng: "ch_" + "".join(rng.choices(string.ascii_letters + string.digits, k=24)),
    "url-safe": lambda rng: "".join(rng.choices(string.ascii_letters + string.digits + "-_", k=22)),
    "digits": lambda rng: str(rng.randrange(10**13, 10**14)),
}


@dataclass(frozen=True)
class Effect:
    step: int
    path: str
    cents: int
    uses: tuple[int, ...]
    """Numbers that stand for ids."""


@st.composite
def runs(draw):
    """Few paths, amounts and ids, so that many effects look alike and only links set them apart."""
    effect = st.builds(
        Effect,
        step=st.integers(1, 3),
        path=st.sampled_from(["/charges", "/labels"]),
        cents=st.sampled_from([100, 250]),
        uses=st.lists(st.integers(0, 4), max_size=2).map(tuple),
    )
    effects = sorted(draw(st.lists(effect, min_size=1, max_size=8)), key=lambda each: each.step)
    return effects, draw(st.sampled_from(sorted(ID_STYLES))), random.Random(draw(st.integers()))


def perform(effects, style, rng):
    """One run: new ids, and a new order within each step."""
    ids = [ID_STYLES[style](rng) for _ in range(6)]
    shuffled = sorted(effects, key=lambda each: (each.step, rng.random()))
    attempts = [
        make_post(
            each.path,
            {"cents": each.cents, "refs": [f"see {ids[number]}" for number in each.uses]},
            task=f"step{each.step}",
        )
        for each in shuffled
    ]
    return {"attempts": attempts, "steps": {f"step{step}": step for step in (1, 2, 3)}}


def verdict_on(changed, effects, style, rng):
    expectation = expect(lambda _: perform(effects, style, rng))
    assert not expectation.doubts
    return kinds(expectation, **perform(changed, style, rng))


def alike_under_some_renaming(left, right):
    def content(effects, names):
        return Counter(
            (x.path, x.cents, tuple(names[number] for number in x.uses)) for x in effects
        )

    wanted = content(right, range(6))
    return any(content(left, names) == wanted for names in itertools.permutations(range(6)))


@given(runs())
def test_any_renaming_and_parallel_order_is_accepted(run):
    assert verdict_on(run[0], *run) == []


@given(runs(), st.data())
def test_a_dropped_effect_is_lost(run, data):
    changed = list(run[0])
    changed.pop(data.draw(st.integers(0, len(changed) - 1)))
    assert "lost-effect" in verdict_on(changed, *run)


@given(runs(), st.data())
def test_a_doubled_effect_is_a_duplicate(run, data):
    changed = [*run[0], data.draw(st.sampled_from(run[0]))]
    assert "duplicate-effect" in verdict_on(changed, *run)


@given(runs(), st.data())
def test_a_relinked_effect_is_changed(run, data):
    changed = list(run[0])
    index = data.draw(st.integers(0, len(changed) - 1))
    assume(changed[index].uses)
    uses = (data.draw(st.integers(0, 5)), *changed[index].uses[1:])
    changed[index] = replace(changed[index], uses=uses)
    assume(not alike_under_some_renaming(run[0], changed))
    assert set(verdict_on(changed, *run)) == {"changed-effect"}


@given(runs(), st.data())
def test_another_amount_is_changed(run, data):
    changed = list(run[0])
    index = data.draw(st.integers(0, len(changed) - 1))
    changed[index] = replace(changed[index], cents=999)
    assert set(verdict_on(changed, *run)) == {"changed-effect"}


def rings(sizes, rng):
    facts = []
    for size in sizes:
        ids = [secrets.token_hex(8) for _ in range(size)]
        facts += [Fact("next", (ids[index - 1], ids[index])) for index in range(size)]
    return rng.sample(facts, len(facts))


@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_rings_that_only_their_length_tells_apart(sizes, rng):
    assert len(match(rings(sizes, rng), rings(sizes, rng)).pairs) == sum(sizes)
    if len(sizes) > 1:
        assert len(match(rings(sizes, rng), rings([sum(sizes)], rng)).pairs) < sum(sizes)
