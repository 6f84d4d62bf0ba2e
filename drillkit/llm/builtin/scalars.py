"""The strings, numbers and choices that the built-in stand-in offers for a schema, best first."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from pydantic import JsonValue

from drillkit.llm.builtin import wording
from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.builtin.patterns import text_for
from drillkit.llm.builtin.wording import (
    APPROVING,
    DECLINING,
    FINISHING,
    GOING_ON,
    GRADING,
    HANDING_IN,
    suggests,
)
from drillkit.llm.conversation import Json

Fits = Callable[[JsonValue], bool]

_SPARES = 12  # Values beyond the first, for lists whose items must differ.
_SMALL_NUMBERS = 9
_WEIGHT_OF_WORK = 3


def choices(
    options: Sequence[JsonValue], name: str, chooser: Chooser, is_late: bool
) -> list[JsonValue]:
    """Leans to what ends a loop, and insists on it once the conversation is long."""
    options = [each for each in options if each is not None] or options
    finishing = [each for each in options if suggests(each, FINISHING)]
    if suggests(name, GOING_ON):
        leaning = [each for each in options if str(each).lower() in ("no", "false")]
    else:
        leaning = [each for each in options if suggests(each, APPROVING)]
        # A run that declines its job has little to drill.
        if not leaning and any(suggests(each, DECLINING) for each in options):
            leaning = [each for each in options if suggests(each, HANDING_IN)] or [
                each for each in options if not suggests(each, DECLINING)
            ]
    if suggests(name, GOING_ON | FINISHING):
        finishing = finishing or leaning
    work = [each for each in options if each not in finishing]
    if is_late and finishing:
        return chooser.order(finishing) + work
    return chooser.order(work * _WEIGHT_OF_WORK + finishing, leaning)


def strings(schema: Json, name: str, chooser: Chooser, fits: Fits) -> Iterator[JsonValue]:
    if constants := list(filter(fits, wording.FORMATS.get(schema.get("format", ""), ()))):
        yield from chooser.order(constants, constants[:1])
        return
    yield from chooser.order(list(filter(fits, wording.strings_named(name))))
    least, most = int(schema.get("minLength", 0)), schema.get("maxLength")
    for offset in range(_SPARES):
        text = wording.sentence(chooser.shifted(offset))
        text = " ".join([text] * (least // len(text) + 1))
        yield text if most is None else text[: int(most)].rstrip().ljust(least, ".")
    if "pattern" in schema:
        for offset in range(_SPARES):
            for repeats in sorted({0, 1, 3, *range(max(least - _SPARES, 0), least + 1)})[::-1]:
                yield text_for(schema["pattern"], chooser.shifted(offset), repeats)


def numbers(schema: Json, name: str, chooser: Chooser, fits: Fits) -> list[JsonValue]:
    """Small and positive where the bounds allow; the highest for a grade."""
    low = max(_given(schema, "minimum", "exclusiveMinimum"), default=None)
    high = min(_given(schema, "maximum", "exclusiveMaximum"), default=None)
    is_whole, is_grade = schema["type"] == "integer", suggests(name, GRADING)
    if not is_whole and low is None and high is None and "confidence" in wording.words_of(name):
        low, high = Fraction(0), Fraction(1)
    step = max(_given(schema, "multipleOf"), default=Fraction(1))
    if is_whole:
        step = Fraction(step.numerator)
    elif "multipleOf" not in schema and low is not None and high is not None and high - low <= 2:
        step = (high - low) / 10 or abs(low) or step

    first = 1 if low is None else max(1, math.ceil(low / step))
    if high is not None and (is_grade or high / step < first + 2):
        first = math.floor(high / step) - _SMALL_NUMBERS + 1
    multiples = (step * factor for factor in range(first, first + _SMALL_NUMBERS))
    options = [int(x) if x.denominator == 1 else float(x) for x in multiples]
    fitting: list[JsonValue] = [each for each in options if fits(each)]
    return chooser.order(fitting, fitting[-1:] if is_grade else ())


def _given(schema: Json, *keywords: str) -> list[Fraction]:
    values = (schema.get(keyword) for keyword in keywords)
    return [Fraction(str(value)) for value in values if type(value) in (int, float)]
