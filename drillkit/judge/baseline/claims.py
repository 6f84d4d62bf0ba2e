"""A mask is a claim about a value, not a hole. This holds a run to the claims of its baselines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from drillkit.common.wording import brief
from drillkit.judge.baseline.forms import Form, Misfit
from drillkit.judge.baseline.id_forms import IdForm
from drillkit.judge.baseline.ties import Ties
from drillkit.judge.baseline.times import Times
from drillkit.judge.compare.differences import ABSENT, Difference
from drillkit.judge.normalize.rules import Place
from drillkit.judge.normalize.shapes import Shaped, Slot, Taken, canonical
from drillkit.judge.normalize.view import Address, Subject, View

_NOTHING = Taken(ABSENT)


class Claims:
    def __init__(self, baselines: Sequence[View]) -> None:
        self._seconds = max(each.history.seconds for each in baselines)
        self._alike: defaultdict[Address, list[Shaped]] = defaultdict(list)
        for view in baselines:
            for address, _, shaped in view.parts():
                self._alike[address].append(shaped)
        self._id_forms: dict[Address, list[IdForm]] = {}
        pools: defaultdict[Slot, list[list[Taken]]] = defaultdict(list)
        samples = {address: _samples(alike) for address, alike in self._alike.items()}
        for own in samples.values():
            for slot, taken in own.items():
                pools[_with_any_index(slot)].append(taken)
        self._varying = {slot: _of_varying_items(pool) for slot, pool in pools.items()}
        self._pooled = {
            x: self._form(x, [y for own in pool for y in own]) for x, pool in pools.items()
        }
        self._forms = {
            address: {slot: self._own_form(slot, taken) for slot, taken in own.items()}
            for address, own in samples.items()
        }
        self.in_words = {
            name: str(form)
            for own in self._forms.values()
            for slot, form in own.items()
            for name in slot.place
            if not form.is_constant
        }
        """What the value at each masked place must be."""
        self._times = Times(baselines)
        self._ties = Ties(baselines, lambda at: self._forms[at[0]][at[1]].is_a_duration)
        orders = {tuple(line.shape for line in view.result_lines) for view in baselines}
        self._order_of_lines = orders.pop() if len(orders) == 1 else ()

    def broken_by(self, view: View, is_mixed: bool = False) -> Iterator[tuple[Subject, Difference]]:
        """A swapped run `is_mixed`: it may take each value from either side, and reword it."""
        for address, subject, shaped in view.parts():
            forms = self._forms.get(address)
            if forms is None and not is_mixed:  # It differs anyway.
                continue
            for slot in (forms or {}) | shaped.taken:
                value, seconds = shaped.taken.get(slot, _NOTHING).value, view.history.seconds
                if is_mixed:
                    misfit = _in_a_mix(self._pooled.get(_with_any_index(slot)), value, seconds)
                else:
                    misfit = (forms or {}).get(slot, _NEVER).misfit(value, seconds)
                if misfit:
                    yield subject, _difference(slot, value, misfit)
            if forms is not None:
                yield from ((subject, each) for each in self._odd_ids(address, shaped))
        yield from (*self._times.broken_by(view), *self._ties.broken_by(view))
        yield from () if is_mixed else self._moved_line(view)

    def _moved_line(self, view: View) -> Iterator[tuple[Subject, Difference]]:
        usual = set(self._order_of_lines)
        lines = zip(
            (x for x in view.result_lines if x.shape in usual), self._order_of_lines, strict=False
        )
        if moved := next((line for line, shape in lines if line.shape != shape), None):
            misfit = Misfit(f"has {brief(moved.value)} earlier than with no kill", "moved")
            yield moved, _difference(Slot(moved.shaped.place), moved.value, misfit)

    def _form(self, slot: Slot, samples: list[Taken]) -> Form:
        return Form([each.value for each in samples], _label(slot, samples), self._seconds)

    def _own_form(self, slot: Slot, samples: list[Taken]) -> Form:
        """A coarse measurement in each item of a list may agree in one item by chance."""
        own, values = self._form(slot, samples), self._varying[_with_any_index(slot)]
        is_alike = own.is_a_duration or canonical(samples[0].value) in values
        return (
            self._pooled[_with_any_index(slot)] if own.is_constant and values and is_alike else own
        )

    def _odd_ids(self, address: Address, shaped: Shaped) -> Iterator[Difference]:
        if address not in self._id_forms:
            columns = zip(*(each.ids for each in self._alike[address]), strict=False)
            self._id_forms[address] = [IdForm(set(column)) for column in columns]
        usual = self._alike[address][0].ids
        for at, (form, token) in enumerate(zip(self._id_forms[address], shaped.ids, strict=False)):
            if not form.admits(token):
                words = f"holds {brief(token)} in place of an id like {brief(usual[at])}"
                yield _difference(Slot(shaped.gaps[at]), token, Misfit(words, "odd id"))


_NEVER = Form([ABSENT])


def _samples(alike: Sequence[Shaped]) -> dict[Slot, list[Taken]]:
    slots = {slot: None for each in alike for slot in each.taken}
    return {slot: [each.taken.get(slot, _NOTHING) for each in alike] for slot in slots}


def _with_any_index(slot: Slot) -> Slot:
    return Slot(Place(slot.place.general, slot.place.general), slot.part)


def _of_varying_items(pool: list[list[Taken]]) -> set[str]:
    """Their values. One such item tells nothing about the others."""
    values = ({canonical(each.value) for each in own} for own in pool)
    varying = [own for own in values if len(own) > 1]
    return set().union(*varying) if varying[1:] else set()


def _in_a_mix(form: Form | None, value: JsonValue, seconds: float) -> Misfit | None:
    """Only its kind counts, and for a number its range."""
    form = form or _NEVER
    misfit = form.misfit(value, seconds)
    is_far = isinstance(value, int | float) and form.flaw(value, seconds)
    return misfit if misfit and (is_far or not misfit.key) else None


def _label(slot: Slot, samples: Sequence[Taken]) -> str:
    names = [name for name in slot.place.general.split(":")[-1].split(".") if name != "*"]
    return " ".join([*names[-2:], samples[0].label])


def _difference(slot: Slot, value: JsonValue, misfit: Misfit) -> Difference:
    words = misfit.words
    if slot.part == "type":
        words = (
            "is a text instead of a number" if value == ABSENT else "is a number instead of a text"
        )
    elif slot.part.startswith("number"):
        words = f"has a figure that {words}"
    key = misfit.key and f"{slot.place.general} {slot.part} {misfit.key}"
    return Difference(slot.place, None, value, claim=words, key=key)
