"""A history as the judge sees it: effects and outcome, with ids and times taken out."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from pydantic import JsonValue

from drillkit.judge.compare.matching import Fact
from drillkit.judge.normalize.ids import ID, Reader, Vocabulary
from drillkit.judge.normalize.rules import Place, Rules
from drillkit.judge.normalize.shapes import MASKED, Shaped, Shaper, canonical
from drillkit.records.clocks import Clock
from drillkit.records.history import CALL, FILE, MAIL, ROW, Attempt, History
from drillkit.records.points import node_of

OUTPUT, STATE = "output", "state"
OUTCOME_IN_WORDS = {OUTPUT: "The last line of output", STATE: "The final state"}
THREAD, REPLY = "(thread)", "(id in the reply)"
_NOUNS = {
    FILE: "The file {where}",
    ROW: "A row of {where}",
    MAIL: "A message through {where}",
    CALL: "The tool {tool}",
}


@dataclass(eq=False)
class Subject:
    """One effect, the program's output, or one thread's state."""

    where: str
    """`api/charges`, `output` or `state`."""
    value: JsonValue
    shaped: Shaped
    attempts: list[Attempt]
    """More than one where repeats count as one; none for the outcome."""
    is_last_write: bool = False
    versions: set[tuple[str, ...]] = field(default_factory=set)
    """The different ids that its attempts had."""

    @property
    def method(self) -> str:
        return self.attempts[0].method if self.attempts else ""

    @property
    def operation(self) -> str:
        """What effects are paired by."""
        noun = _NOUNS.get(self.method, "{method} {where}")
        return noun.format(
            method=self.method, where=self.where, tool=self.where.partition("/")[2]
        ).strip()

    @property
    def node(self) -> str | None:
        return node_of(self.attempts[0].task) if self.attempts else None

    @property
    def shape(self) -> str:
        return f"{self.operation} {self.is_last_write} {self.shaped.text}"


class View:
    def __init__(self, history: History, vocabulary: Vocabulary, rules: Rules) -> None:
        self.history, self.rules = history, rules
        self._reader = Reader(vocabulary, clock_of(history), texts_of(history))
        self.shaper = Shaper(self._reader, rules)
        self._same_as: dict[str, str] = {}
        outcome = [self._outcome(OUTPUT, history.last.result)]
        for thread, state in history.states.items():
            fields = state if isinstance(state, dict) else {"value": state}
            outcome.append(self._outcome(STATE, {THREAD: thread, **fields}))
        outcome = [each for each in outcome if each.shaped.shape != MASKED]
        effects = [each for each in map(self._effect, history.effects) if each]
        self.effects = self._fold_repeats(effects, outcome)
        self.subjects = [*self.effects, *outcome]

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
        return self._reader.split(text)[0]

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

    def _effect(self, attempt: Attempt) -> Subject | None:
        path, path_ids = self._reader.split(attempt.path)
        where = attempt.service + path.replace(ID, "*")
        place, content = Place.of(where), attempt.content
        if self.rules.ignores(place):
            return None
        if attempt.method == FILE and self.rules.may_repeat(attempt):
            content = _without_repeated_lines(content)
        shaped = self.shaper.shape(
            content if isinstance(content, dict) else {"body": content}, place
        )
        shaped.ids += path_ids
        shaped.gaps += [place.key("(path)")] * len(path_ids)
        return Subject(where, attempt.content, shaped, [attempt])

    def _fold_repeats(self, effects: list[Subject], outcome: list[Subject]) -> list[Subject]:
        """Make one subject of identical PUTs, and of deliveries that a service may repeat."""
        users: defaultdict[str, set[str]] = defaultdict(set)
        for subject in (*effects, *outcome):
            shape = subject.shape
            for each in (*subject.shaped.all_ids(), *self._created_ids(subject)):
                users[each].add(shape)
        folded: dict[Hashable, Subject] = {}
        last_writes: dict[Hashable, Subject] = {}
        for subject in effects:
            (attempt,) = subject.attempts
            ids = subject.shaped.all_ids()
            key: Hashable = subject
            if self.rules.may_repeat(attempt) and attempt.method != FILE:
                # An id that nothing else mentions is a nonce, and a repeat may have a new one.
                key = subject.shape, *(each if len(users[each]) > 1 else None for each in ids)
            elif attempt.counts_once:
                key = subject.shape, _resource(attempt), *ids
            first = folded.setdefault(key, subject)
            if first is not subject:
                first.attempts.append(attempt)
                self._same_as.update(
                    zip(self._created_ids(subject), self._created_ids(first), strict=False)
                )
            first.versions.add(tuple(ids))
            last_writes[_resource(attempt)] = first
        # Repeating an old PUT is harmless only while it does not undo a newer write.
        for subject in effects:
            if subject.attempts[0].counts_once:
                last_writes[_resource(subject.attempts[0])].is_last_write = True
        return list(folded.values())

    def _created_ids(self, subject: Subject) -> tuple[str, ...]:
        created = subject.attempts[0].created if subject.attempts else None
        return self._reader.split(created)[1] if created else ()


def grouped(
    effects: Iterable[Subject], key: Callable[[Subject], str]
) -> defaultdict[str, list[Subject]]:
    groups = defaultdict(list)
    for effect in effects:
        groups[key(effect)].append(effect)
    return groups


def clock_of(history: History) -> Clock:
    return Clock(history.lives[0].started, history.last.ended)


def texts_of(history: History) -> Iterator[str]:
    pending: list[JsonValue] = [history.last.result, history.states]
    for effect in history.effects:
        pending += [effect.path, effect.content, effect.created]
    for call in history.answers:
        pending += [call.text, *(each.arguments for each in call.tool_calls)]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += [*value, *value.values()]
        elif isinstance(value, list):
            pending += value
        elif value is not None:
            yield str(value)


def _resource(attempt: Attempt) -> Hashable:
    """What a request writes to. Two paths are two things, even where only a time differs."""
    fields = attempt.content if isinstance(attempt.content, dict) else {}
    query = {name: value for name, value in fields.items() if name.startswith("?")}
    named_by = attempt.content if attempt.method == CALL else query
    return attempt.service, attempt.path, canonical(named_by)


def _without_repeated_lines(content: JsonValue) -> JsonValue:
    if isinstance(content, dict) and isinstance(lines := content.get("lines"), list):
        return content | {"lines": list({canonical(line): line for line in lines}.values())}
    return content
