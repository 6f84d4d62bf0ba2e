"""A history as the judge sees it: effects and outcome, with ids and times taken out."""

import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from pydantic import JsonValue

from drillkit.judge.normalize.ids import ID, Reader
from drillkit.judge.normalize.printed import Printed, lines_of, wording_of
from drillkit.judge.normalize.rules import Place, Rules
from drillkit.judge.normalize.shapes import MASKED, Fact, Shaped, Shaper, canonical
from drillkit.records.attempts import CALL, FILE, KEY, MAIL, MESSAGE, ROUTE, ROW, TOOL, Attempt
from drillkit.records.history import SET
from drillkit.records.points import node_of

OUTPUT, PRINTED, STATE = "output", "printed", "state"
OUTCOME_IN_WORDS = {
    OUTPUT: "The last line of output",
    PRINTED: "A line of output",
    STATE: "The final state",
}
THREAD, REPLY = "(thread)", "(id in the reply)"
_HEADERS = "(headers)"
_NOUNS = {
    FILE: "The file {where}",
    KEY: "The key {where}",
    ROW: "A row of {where}",
    MAIL: "A message through {where}",
    MESSAGE: "A message in {where}",
    CALL: "The tool {where}",
}


@dataclass(eq=False)
class Subject:
    """One effect, the program's output, a line before that, or one thread's state."""

    where: str
    """`api/charges`, `output`, `printed` or `state`."""
    value: JsonValue
    shaped: Shaped
    attempts: list[Attempt]
    """More than one where repeats count as one; none for the outcome."""
    is_last_write: bool = False
    versions: set[tuple[str, ...]] = field(default_factory=set)
    """The different ids that its attempts had."""
    is_optional: bool = False
    """A line that a resume need not print."""

    @property
    def wording(self) -> str:
        return wording_of(self.value, self.shaped.text) if self.where == PRINTED else ""

    @functools.cached_property
    def content_ids(self) -> list[str]:
        """Without those in headers, where a signature or a nonce is new in each request."""
        return [x for place, x in self.shaped.placed_ids() if not place.field.startswith(_HEADERS)]

    @property
    def method(self) -> str:
        return self.attempts[0].method if self.attempts else ""

    @functools.cached_property
    def operation(self) -> str:
        """What effects are paired by."""
        service, _, name = self.where.partition("/")
        if (service, self.method) == (TOOL, CALL):
            return f"The tool {name}"
        noun = _NOUNS.get(self.method, "{method} {where}")
        return noun.format(method=self.method, where=self.where).strip()

    @property
    def node(self) -> str | None:
        return node_of(self.attempts[0].task) if self.attempts else None

    @functools.cached_property
    def shape(self) -> str:
        return f"{self.operation} {self.is_last_write} {self.shaped.text}"

    def mark_as_last_write(self) -> None:
        self.is_last_write = True
        vars(self).pop("shape", None)


Address = tuple[str, str, str]
"""Names a value, or a member of a set in it, in every run: by its subject, place and shape."""


class View:
    def __init__(self, reader: Reader, rules: Rules) -> None:
        self._reader, self.rules = reader, rules
        self.history = history = reader.history
        self.shaper = Shaper(self._reader, rules)
        self._same_as: dict[str, str] = {}
        outcome = [self._outcome(OUTPUT, history.last.result)]
        for thread, state in history.states.items():
            fields = state if isinstance(state, dict) else {"value": state}
            outcome.append(self._outcome(STATE, {THREAD: thread, **fields}))
        if not rules.ignores(Place.of(OUTPUT)):
            outcome += map(self._line, lines_of(history.last))
        outcome = [each for each in outcome if each.shaped.shape != MASKED or each.shaped.taken]
        effects = [each for each in map(self.effect, history.effects) if each]
        self.arrivals: list[Subject] = []
        """The effects in their order, with one that was repeated as often as it came."""
        self.effects = self._fold_repeats(effects, outcome)
        self.subjects = [*self.effects, *outcome]

    @property
    def result_lines(self) -> list[Subject]:
        return [each for each in self.subjects if each.where == PRINTED and not each.is_optional]

    def parts(self) -> Iterator[tuple[Address, Subject, Shaped]]:
        for subject in self.subjects:
            operation = subject.operation
            for shaped in subject.shaped.with_members():
                yield (operation, shaped.place.exact, shaped.text), subject, shaped

    def facts(self, subject: Subject) -> list[Fact]:
        """The first fact stands for the subject as a whole."""
        own, *members = subject.shaped.facts(subject.shaped.name)
        made = self._created_ids(subject)
        own = Fact(f"{len(made)} {subject.shape}", (*own.ids, *made))
        return [
            Fact(fact.shape, tuple(self._same_as.get(each, each) for each in fact.ids))
            for fact in (own, *members)
        ]

    def template(self, text: str) -> str:
        """The text with its ids and times taken out."""
        return self._reader.split(text).template

    def ids_of_the_connection(self) -> set[str]:
        """The headers with a credential, signature or session id that each process may renew."""
        placed = [(x, at, each) for x in self.subjects for at, each in x.shaped.placed_ids()]
        of_the_job = {each for _, at, each in placed if not at.field.startswith(_HEADERS)}
        of_the_job.update(each for x in self.effects for each in self._created_ids(x))
        return {
            at.exact
            for subject, at, each in placed
            if at.field.startswith(_HEADERS) and (each not in of_the_job or _is_secret(subject, at))
        }

    def ids_by_place(self) -> dict[str, set[str]]:
        found: defaultdict[str, set[str]] = defaultdict(set)
        for subject in self.subjects:
            reply = subject.shaped.place.key(REPLY)
            made = [(reply, each) for each in self._created_ids(subject)]
            for place, each in (*subject.shaped.placed_ids(), *made):
                found[place.general].add(self._same_as.get(each, each))
        return dict(found)

    def _outcome(self, where: str, value: JsonValue) -> Subject:
        return Subject(where, value, self.shaper.shape(value, Place.of(where)), [])

    def _line(self, line: Printed) -> Subject:
        shaped = self.shaper.shape(_as_fields(line.content, line.name), Place.of(PRINTED))
        return Subject(PRINTED, line.content, shaped, [], is_optional=not line.is_result)

    def effect(self, attempt: Attempt) -> Subject | None:
        """None if it is not compared."""
        path = self._reader.outline(attempt.path)
        where = attempt.service + path.replace(ID, "*")
        place, content = Place.of(where), attempt.content
        if self.rules.ignores(place):
            return None
        if attempt.method == FILE and self.rules.may_repeat(attempt):
            content = _without_repeated_lines(content)
        metadata = {f"({x})": value for x, value in attempt.metadata.items() if x != ROUTE}
        fields = _as_fields(content, "body") | metadata
        shaped = self.shaper.shape(fields, place)
        # The path is in the name already, but for what an encoding or a digest in it holds.
        spelled_out = self.shaper.part(attempt.path, place.key("(path)"), shaped)
        if spelled_out not in (path, MASKED) and isinstance(shaped.shape, dict):
            shaped.shape = shaped.shape | {"(path)": spelled_out}
        return Subject(where, attempt.content, shaped, [attempt])

    def _fold_repeats(self, effects: list[Subject], outcome: list[Subject]) -> list[Subject]:
        """Make one subject of identical PUTs, and of deliveries that a service may repeat."""
        users: defaultdict[str, set[str]] = defaultdict(set)
        for subject in (*effects, *outcome):
            shape = subject.shape
            for each in (*subject.content_ids, *self._created_ids(subject)):
                users[each].add(shape)
        folded: dict[Hashable, Subject] = {}
        last_writes: dict[Hashable, Subject] = {}
        for subject in effects:
            (attempt,) = subject.attempts
            ids = subject.content_ids
            key: Hashable = subject
            if self.rules.may_repeat(attempt) and attempt.method != FILE:
                # An id that nothing else mentions is a nonce, and a repeat may have a new one.
                key = subject.shape, *(each if len(users[each]) > 1 else None for each in ids)
            elif attempt.counts_once:
                key = subject.shape, _resource(attempt), *ids
            first = folded.setdefault(key, subject)
            if first is not subject:
                first.attempts.append(attempt)
                first.shaped.readings = subject.shaped.readings  # The last one stands.
                self._same_as.update(
                    zip(self._created_ids(subject), self._created_ids(first), strict=False)
                )
            self.arrivals.append(first)
            first.versions.add(tuple(ids))
            last_writes[_resource(attempt)] = first
        # Repeating an old PUT is harmless only while it does not undo a newer write.
        for subject in effects:
            if subject.attempts[0].counts_once:
                last_writes[_resource(subject.attempts[0])].mark_as_last_write()
        return list(folded.values())

    def _created_ids(self, subject: Subject) -> tuple[str, ...]:
        created = subject.attempts[0].created if subject.attempts else None
        return self._reader.split(created).ids if created else ()


def grouped(
    effects: Iterable[Subject], key: Callable[[Subject], str]
) -> defaultdict[str, list[Subject]]:
    groups = defaultdict(list)
    for effect in effects:
        groups[key(effect)].append(effect)
    return groups


def _is_secret(effect: Subject, header: Place) -> bool:
    headers = effect.attempts[0].metadata.get("headers") if effect.attempts else None
    name = header.field.removeprefix(f"{_HEADERS}.")
    return isinstance(headers, dict) and "[redacted" in str(headers.get(name))


def _as_fields(value: JsonValue, name: str) -> dict[str, JsonValue]:
    return value if isinstance(value, dict) and SET not in value else {name: value}


def _resource(attempt: Attempt) -> Hashable:
    """What a request writes to. Two paths are two things, even where only a time differs."""
    fields = attempt.content if isinstance(attempt.content, dict) else {}
    query = {name: value for name, value in fields.items() if name.startswith("?")}
    named_by = attempt.content if attempt.method == CALL else query
    host = str(attempt.metadata.get("host"))
    return attempt.service, host, attempt.path, attempt.item, canonical(named_by)


def _without_repeated_lines(content: JsonValue) -> JsonValue:
    if isinstance(content, dict) and isinstance(lines := content.get("lines"), list):
        return content | {"lines": list({canonical(line): line for line in lines}.values())}
    return content
