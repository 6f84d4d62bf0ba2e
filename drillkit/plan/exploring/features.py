"""What a run reaches. A path is worth a drill for a feature that no other path has."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from drillkit.records.attempts import Attempt
from drillkit.records.history import History, TaskRun
from drillkit.records.points import OUTSIDE, node_of, node_path

_MAY_BE_AN_ID = re.compile(r"(?<![^/:])(?=[^/:]*\d)[^/:]+")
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
        node = "the program" if self.node == OUTSIDE else unquote(self.node)
        return _WORDS[self.kind].format(node=node, what=self.what.replace("__end__", "the end"))


def in_words(features: Iterable[Feature]) -> tuple[str, ...]:
    """The most telling first. In an agent SDK a call is a task too, which is not told as a node."""
    told = sorted((list(_WORDS).index(x.kind), x) for x in features if x.kind in _WORDS)
    called = {x.what for _, x in told if x.kind == "call"}
    own = (x for _, x in told if not (x.is_a_node and x.node.rpartition("/")[2] in called))
    return tuple(dict.fromkeys(each.in_words for each in own))


def features_of(history: History) -> frozenset[Feature]:
    return frozenset(
        (*_of_tasks(history), *_of_tools(history), *_of_effects(history), *of_approvals(history))
    )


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
    return (Feature("effect", node_path(each.task), site_of(each)) for each in effects_of(history))


def of_approvals(history: History) -> Iterator[Feature]:
    choices = history.trial.path.choices
    for each in history.last.decisions:
        if each.kind == "approval" and (
            rule := choices.get(each.narrow_key, choices.get(each.key))
        ):
            yield Feature("approval", each.node, rule)


def effects_of(history: History) -> list[Attempt]:
    return [*history.effects, *history.commits, *history.undeclared]


def site_of(effect: Attempt) -> str:
    """The same for every effect that one place in the code makes."""
    where = [(each.file, each.line) for each in effect.source]
    return f"{effect.service} {effect.method} {without_ids(effect.path)} {where}"


def without_ids(request: str) -> str:
    return _MAY_BE_AN_ID.sub("*", request)
