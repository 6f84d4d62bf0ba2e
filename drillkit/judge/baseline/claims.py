"""A mask is a claim about a value, not a hole. This holds a run to the claims of its baselines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from drillkit.judge.baseline.forms import Form, Misfit, names_a_duration
from drillkit.judge.baseline.id_forms import IdForm
from drillkit.judge.baseline.times import Times
from drillkit.judge.compare.differences import ABSENT, Difference
from drillkit.judge.normalize.shapes import Shaped, Slot, Taken, canonical
from drillkit.judge.normalize.view import Address, Subject, View
from drillkit.records.wording import brief

_NOTHING = Taken(ABSENT)


class Claims:
    def __init__(self, baselines: Sequence[View]) -> None:
        self.times = Times(baselines)
        self._seconds = max(each.history.seconds for each in baselines)
        self._alike: defaultdict[Address, list[Shaped]] = defaultdict(list)
        for view in baselines:
            for address, _, shaped in view.parts():
                self._alike[address].append(shaped)
        self._id_forms: dict[Address, list[IdForm]] = {}
        self._pools: defaultdict[tuple[str, str], list[list[Taken]]] = defaultdict(list)
        """For each place and part, with any index, the samples of each item."""
        samples = {address: _samples(alike) for address, alike in self._alike.items()}
        for own in samples.values():
            for slot, taken in own.items():
                self._pools[slot.place.general, slot.part].append(taken)
        self._varying = {key: _of_varying_items(pool) for key, pool in self._pools.items()}
        self._forms = {
            address: {slot: self._form(slot, self._with_kin(slot, x)) for slot, x in own.items()}
            for address, own in samples.items()
        }

    def in_words(self, place: str) -> str | None:
        """What the value at a masked place must be."""
        forms = (
            form
            for own in self._forms.values()
            for slot, form in own.items()
            if place in slot.place and not form.is_constant
        )
        return next(map(str, forms), None)

    def broken_by(self, view: View) -> Iterator[tuple[Subject, Difference]]:
        """Only in subjects that have a baseline's shape. The others differ anyway."""
        for address, subject, shaped in view.parts():
            if (forms := self._forms.get(address)) is None:
                continue
            for slot in forms | shaped.taken:
                value = shaped.taken.get(slot, _NOTHING).value
                if misfit := forms.get(slot, _NEVER).misfit(value, view.history.seconds):
                    yield subject, _difference(slot, value, misfit)
            yield from ((subject, each) for each in self._odd_ids(address, shaped))
        yield from self.times.broken_by(view)

    def broken_by_mix(self, view: View) -> Iterator[tuple[Subject, Difference]]:
        """For a swapped run, which may rightly take each value from either side, and reword it."""
        for address, subject, shaped in view.parts():
            for slot in self._forms.get(address, {}) | shaped.taken:
                value = shaped.taken.get(slot, _NOTHING).value
                pool = [
                    x for each in self._pools.get((slot.place.general, slot.part), ()) for x in each
                ]
                form = self._form(slot, pool or [_NOTHING])
                misfit = form.misfit(value, view.history.seconds)
                is_text = isinstance(value, str | list | dict)
                if misfit and (
                    not misfit.key or (not is_text and form.flaw(value, view.history.seconds))
                ):
                    yield subject, _difference(slot, value, misfit)
            if address in self._forms:
                yield from ((subject, each) for each in self._odd_ids(address, shaped))
        yield from self.times.broken_by(view)

    def _form(self, slot: Slot, samples: list[Taken]) -> Form:
        return Form([each.value for each in samples], _label(slot, samples), self._seconds)

    def _with_kin(self, slot: Slot, samples: list[Taken]) -> list[Taken]:
        """A coarse measurement in each item of a list may agree in one item by chance."""
        kin, values = self._varying[slot.place.general, slot.part]
        own = {canonical(each.value) for each in samples}
        is_alike = own <= values or names_a_duration(_label(slot, samples))
        return [*samples, *kin] if len(own) == 1 and is_alike else samples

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


def _of_varying_items(pool: list[list[Taken]]) -> tuple[list[Taken], set[str]]:
    """Their samples, and those as texts. One such item tells nothing about the others."""
    varying = [own for own in pool if len({canonical(each.value) for each in own}) > 1]
    distinct = {canonical(x.value): x for own in varying for x in own} if varying[1:] else {}
    return list(distinct.values()), set(distinct)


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
