"""The facts about a target, and about one of its effects, on which advice depends."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import JsonValue

from drillkit.judge.baseline.expectation import Expectation
from drillkit.judge.compare.pairs import Pair
from drillkit.judge.explain.diagnosis import node_runs
from drillkit.judge.judgement import Damage
from drillkit.records.attempts import Attempt
from drillkit.records.history import History
from drillkit.records.points import node_of
from drillkit.records.results import Kind
from drillkit.scenario.keys.services import Service

_NAMES_A_KEY = re.compile(
    r"dedup|idempoten|^(client_?)?request_?(id|token)$|^client_?(token|msg_?id|message_?id)$"
    r"|^(transaction|txn|insert)_?id$|^caller_?reference$",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[A-Z]?[a-z]+")
_OF_READING = {
    *("get", "list", "history", "info", "find", "lookup", "search", "query", "fetch"),
    *("describe", "retrieve", "count", "exists", "preview", "validate"),
}
_OF_READING_AFTER_A_DOT = {"replies", "members", "read"}  # A POST to /members adds one.


@dataclass(frozen=True)
class Circumstances:
    trial: History
    expectation: Expectation

    @property
    def framework(self) -> str | None:
        return self.expectation.baseline.last.framework

    @property
    def is_resumed_by_drillkit(self) -> bool:
        return bool(self.expectation.scenario.target.graph)

    @property
    def saves_asynchronously(self) -> bool:
        """Such a checkpointer refuses a plain call from its own event loop."""
        return any((x.saver or "").startswith("Async") for x in self.expectation.baseline.last.runs)

    @property
    def takes_several_inputs(self) -> bool:
        """A server may, although the scenario sends it only one."""
        inputs = Counter(x.thread for x in self.expectation.baseline.last.runs if x.new_input)
        target = self.expectation.scenario.target
        is_server = bool(target.server) or target.is_a_system
        return is_server or any(thread and number > 1 for thread, number in inputs.items())

    def service_of(self, effect: Attempt) -> Service:
        return self.expectation.scenario.service_named(effect.service)

    def is_unkeyed_repeat(self, damage: Damage) -> bool:
        effect = damage.effect
        is_repeat = damage.kind is Kind.DUPLICATE_EFFECT
        return bool(is_repeat and effect and self.service_of(effect).has_routes and not effect.key)

    def may_only_read(self, request: Attempt) -> bool:
        return self.service_of(request).may_only_read(request.method, request.path)

    def steady_key_field(self, repeat: Attempt) -> str | None:
        """A field that is named like a key, and was the same in an earlier such request."""
        earlier = {
            field
            for each in self.trial.effects
            if (each.service, each.path) == (repeat.service, repeat.path)
            and each.life < repeat.life
            for field in _key_fields(each.content)
        }
        return next((x[0] for x in _key_fields(repeat.content) if x in earlier), None)

    def changed_metadata(self, effect: Attempt) -> str | None:
        """`host`, `headers` or `mode`, if the effect differs from the baseline's in no more."""
        pairs = self._unequal() if effect.metadata else ()
        own = (x for pair in pairs if effect in pair.subject.attempts for x in pair.differences)
        fields = {difference.place.field.partition(".")[0] for difference in own}
        names = [name for name in effect.metadata if f"({name})" in fields]
        return names[0] if names and len(names) == len(fields) else None

    def is_changed_in_place(self, file: Attempt) -> bool:
        """It has other values, and has not grown."""
        own = (x for x in self._unequal() if file in x.subject.attempts and x.differences)
        return any(not pair.differences[0].is_a_longer_list for pair in own)

    def metadata_under_one_key(self, repeat: Attempt) -> str | None:
        """What set a repeat apart from the earlier request with its key."""
        sent = (x for x in self.trial.effects if (x.service, x.key) == (repeat.service, repeat.key))
        old, new = next(sent, repeat).metadata, repeat.metadata
        return next((name for name in old | new if old.get(name) != new.get(name)), None)

    def writer_of_the_outcome(self, where: str) -> str | None:
        """The last node to write the first field in which the state or the output differs."""
        own = (
            x for pair in self._unequal() if pair.subject.where == where for x in pair.differences
        )
        field = next((difference.place.field.partition(".")[0] for difference in own), None)
        lives = (self.expectation.baseline.last, *self.trial.lives)
        writers = [task for life in lives for task in node_runs(life) if field in task.wrote]
        return node_of(writers[-1].name) if writers else None

    def _unequal(self) -> list[Pair]:
        return self.expectation.compare(self.trial).with_suspected().unequal


def is_named_like_a_read(request: Attempt) -> bool:
    """As `/api/conversations.history` is."""
    *owners, name = re.split("[.:]", request.path.rstrip("/").rpartition("/")[2])
    word = "".join(_WORDS.findall(name)[:1]).lower()
    return word in _OF_READING or (bool(owners) and word in _OF_READING_AFTER_A_DOT)


def _key_fields(content: JsonValue, outer: str = "") -> Iterator[tuple[str, str | int]]:
    for key, value in content.items() if isinstance(content, dict) else ():
        name = key.removeprefix("?")
        if isinstance(value, str | int) and value and _NAMES_A_KEY.search(name):
            yield outer + name, value
        yield from _key_fields(value, f"{outer}{name}.")
