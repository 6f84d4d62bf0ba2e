"""What counts of an embedding."""

import math
import random

import pytest

from drillkit.services.vectors import described


def unit_vector(chance):
    vector = [chance.gauss(0, 1) for _ in range(384)]
    length = math.hypot(*vector)
    return [each / length for each in vector]


def test_a_models_last_digits_do_not_count():
    chance = random.Random(1)
    for vector in (unit_vector(chance) for _ in range(200)):
        assert described([x * (1 + chance.gauss(0, 1e-6)) for x in vector]) == described(vector)


def test_the_vectors_of_similar_texts_differ():
    chance = random.Random(2)
    base = unit_vector(chance)
    near = [
        [x + 0.3 * y for x, y in zip(base, unit_vector(chance), strict=True)] for _ in range(50)
    ]
    assert len({described(each) for each in (base, *near)}) == 51


def test_length_size_and_sign_count():
    vector = unit_vector(random.Random(3))
    others = [2 * x for x in vector], [-x for x in vector], [*vector, 0], [0.0] * 384
    assert len({described(each) for each in (vector, *others)}) == 5


@pytest.mark.parametrize("vector", [[0.1, 0.0, 3], [0.10000000149, -1e-9, 3.0]])
def test_a_short_one_is_spelled_out(vector):
    assert described(vector) == "[0.1, 0, 3]"
