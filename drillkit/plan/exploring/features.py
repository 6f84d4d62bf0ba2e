"""What a run reaches. A path is worth a drill for a feature that no other path has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from drillkit.records.history import Attempt, History, TaskRun
from drillkit.records.points import Point, node_of, node_path

_MAY_BE_AN_ID = re.compile(r"[^/:]*\d[^/:]*")
_WORDS = {
    "node": "the node {node}",
    "call": "a call of {what}",
    "approval": "approval {what} at {node}",
    "parallel": "parallel calls by {node}",
    "fan-out": "a fan-out to {node}",
    "edge": "the edge from {node} to {what}",
    "effect": "an effect of {node}",
}


class Feature(NamedTuple):
    kind: str
    node: str
    what: str = ""

    @property
    def is_a_node(self) -> bool:
        return self.kind == "node"

    @property
    def in_words(self) -> str:
        return _WORDS[self.kind].format(
            node=unquote(self.node), what=self.what.replace("__end__", "the end")
        )


def in_words(features: Iterable[Feature]) -> tuple[str, ...]:
    """The most telling first."""
    told = sorted((list(_WORDS).index(x.kind), x) for x in features if x.kind in _WORDS)
    return tuple(dict.fromkeys(each.in_words for _, each in told))


def features_of(history: History) -> frozenset[Feature]:
    return frozenset(
        (*_of_tasks(history), *_of_tools(history), *_of_effects(history), *_of_approvals(history))
    )


class Signatures:
    """Points with one signature strike the same code as it does the same thing, in whichever
    round and on whichever path."""

    def __init__(self, history: History) -> None:
        self._deeds: defaultdict[str, Counter[object]] = defaultdict(Counter)
        steps = Counter(task.position for task in history.last.tasks)
        approvals = list(_of_approvals(history))
        for task in history.last.tasks:
            answers = [x for x in approvals if x.node == node_of(task.name)]
            facts = task.ending, task.wrote, task.led_to, steps[task.position] > 1, *answers
            self._deeds[task.name][facts] += 1
        for call in history.last.tools:
            self._deeds[call.task][call.name] += 1
        for effect in _effects(history):
            self._deeds[effect.task][_site(effect)] += 1

    def of(self, point: Point) -> tuple[object, ...]:
        request, _, occurrence = point.request.partition("#")
        deeds = frozenset((deed, times > 1) for deed, times in self._deeds[point.task].items())
        place = point.kind, node_path(point.task), _MAY_BE_AN_ID.sub("*", request), bool(occurrence)
        return *place, point.unsaved, point.late, deeds


def _of_tasks(history: History) -> Iterator[Feature]:
    rounds: defaultdict[tuple[object, ...], set[object]] = defaultdict(set)
    for task in history.last.tasks:
        node = node_path(task.name)
        if node_of(task.name) == "__start__":
            continue
        yield Feature("node", node)
        yield Feature("ending", node, f"{task.ending} {task.wrote}")
        yield from (Feature("edge", node, each) for each in task.led_to)
        if task.ending == "returned":
            rounds[_round_of(task)].add(task.name)
    yield from (Feature("fan-out", str(key[0])) for key, names in rounds.items() if len(names) > 1)


def _round_of(task: TaskRun) -> tuple[object, ...]:
    """Subgraphs that one task runs side by side have the same steps under other numbers."""
    return node_path(task.name), task.position[:-1], task.position[-1][1]


def _of_tools(history: History) -> Iterator[Feature]:
    yield from (Feature("tool", "", each.name) for each in history.last.tools if each.ended)
    for answer in history.answers:
        kind = "parallel" if answer.tool_calls[1:] else "call"
        yield from (Feature(kind, node_path(answer.task), x.name) for x in answer.tool_calls)


def _of_effects(history: History) -> Iterator[Feature]:
    return (Feature("effect", node_path(each.task), _site(each)) for each in _effects(history))


def _of_approvals(history: History) -> Iterator[Feature]:
    choices = history.trial.path.choices
    for each in history.last.decisions:
        if each.kind == "approval" and (
            rule := choices.get(each.narrow_key, choices.get(each.key))
        ):
            yield Feature("approval", each.node, rule)


def _effects(history: History) -> list[Attempt]:
    return [*history.effects, *history.commits, *history.undeclared]


def _site(effect: Attempt) -> str:
    """The same for every effect that one place in the code makes."""
    where = [(each.file, each.line) for each in effect.source]
    return f"{effect.service} {effect.method} {_MAY_BE_AN_ID.sub('*', effect.path)} {where}"
