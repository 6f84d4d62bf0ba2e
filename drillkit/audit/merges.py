"""Fields that parallel nodes write: what their reducers do, against what someone has stated."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, get_args

from drillkit.audit.remarks import actors, remark
from drillkit.common.wording import brief, count, listing
from drillkit.records.audit import ReducerTerm, Remark, RemarkKind
from drillkit.records.study import Field, Merge, Policy, Study
from drillkit.scenario.keys.audit import AuditKeys, policy_name

_IN_WORDS = {
    "order-free": "gives one result in every order",
    "append": "concatenates, in an order that LangGraph chooses by the tasks' names",
    "last-wins": "keeps the last write and drops the others",
    "first-wins": "keeps the first write and drops the others",
}


class Statement(NamedTuple):
    policy: str = ""
    owner: str = ""
    source: Literal["scenario", "docstring"] | None = None

    @property
    def is_complete(self) -> bool:
        return bool(self.policy and self.owner)

    @property
    def can_be_checked(self) -> bool:
        return self.policy in _IN_WORDS


def statement(field: Field, keys: AuditKeys) -> Statement:
    if terms := keys.merges.get(field.name):
        return Statement(terms.policy, terms.owner, "scenario")
    policy, owner = (_labelled(label, field.doc) for label in ("policy", "owner"))
    # As in "append, in any order".
    name: Any = policy_name(re.split(r"[,;(]| - ", policy)[0])
    policy = name if name in get_args(Policy) else policy
    return Statement(policy, owner, "docstring" if policy or owner else None)


def _labelled(label: str, doc: str) -> str:
    """Up to the end of the line or sentence, or to the other label."""
    end = r"(?:[.;]\s|\.?$|,?\s(?:policy|owner)\s*:)"
    found = re.search(rf"\b{label}[ \t]*:[ \t]*(.*?){end}", doc, re.IGNORECASE | re.MULTILINE)
    return found[1].strip() if found else ""


def behaviour(merges: Sequence[Merge]) -> str:
    """In words that follow the reducer's name."""
    tried = [each for each in merges if each.orders]
    if not tried:
        return "was not tried in other orders"
    if not all(each.is_rebuilt for each in tried):
        return "gives another result when it is given the same writes again"
    if any(each.is_overwritten for each in tried):
        return "is passed over by an Overwrite, which drops the other writes"
    fitting = (words for x, words in _IN_WORDS.items() if all(x in each.fits for each in tried))
    return next(fitting, "gives a result that depends on the order")


class Merges:
    def __init__(self, study: Study, keys: AuditKeys) -> None:
        merges = defaultdict(list)
        for each in study.merges:
            merges[each.graph, each.field].append(each)
        self._fields = [
            (graph.name, field, merges[graph.name, field.name], statement(field, keys))
            for graph in study.graphs
            for field in graph.fields
        ]

    def remarks(self) -> Iterator[Remark]:
        for _, field, merges, stated in self._fields:
            if merges and (problem := _problem(field, merges, stated)):
                cause, evidence, remedy = problem
                nodes = _writers(merges)
                evidence = f"It is written side by side by {listing(nodes)}. {evidence}"
                yield remark(RemarkKind.UNOWNED_MERGE, cause, field.name, nodes, evidence, remedy)

    def contract(self) -> Iterator[ReducerTerm]:
        for graph, field, merges, stated in self._fields:
            if field.reducer or merges:
                yield ReducerTerm(
                    graph=graph,
                    field=field.name,
                    reducer=field.reducer,
                    writers=tuple(_writers(merges)),
                    observed=behaviour(merges) if merges else "had no parallel writes in this run",
                    policy=stated.policy,
                    owner=stated.owner,
                    stated_in=stated.source,
                    check=_check(merges, stated),
                )


def _writers(merges: Sequence[Merge]) -> list[str]:
    return actors(task for each in merges for task in each.tasks)


def _breaches(merges: Sequence[Merge], stated: Statement) -> list[Merge]:
    return [x for x in merges if x.orders and stated.can_be_checked and stated.policy not in x.fits]


def _problem(field: Field, merges: list[Merge], stated: Statement) -> tuple[str, str, str] | None:
    does = f"Its reducer, {field.reducer}, {behaviour(merges)}."
    if not all(each.is_rebuilt for each in merges):
        return (
            "not-rebuilt",
            f"{does} So the merged value cannot be rebuilt from the recorded writes.",
            "Make the reducer a function of its two arguments alone: no clock, random value or "
            "outer variable. A resume applies stored writes again.",
        )
    if breaches := _breaches(merges, stated):
        return (
            "policy-broken",
            f"The {stated.source} says {stated.policy}. {does}{_example(breaches)}",
            f"Have {stated.owner or 'its owner'} correct the reducer or the stated policy.",
        )
    tried = [each for each in merges if each.orders] or merges
    matters = [each for each in tried if "order-free" not in each.fits]
    if stated.is_complete or not matters:
        return None
    lacks = listing(
        [x for x, y in (("a stated policy", stated.policy), ("an owner", stated.owner)) if not y]
    )
    return (
        "no-owner",
        f"{does}{_example(matters)} That lacks {lacks}.",
        "If it is meant, state it under audit.merges, or with the lines `Policy:` and `Owner:` in "
        "the reducer's docstring. If not, give each writer a key of its own, or sort as you merge.",
    )


def _example(merges: Sequence[Merge]) -> str:
    for each in merges:
        match list(each.shown.values()):
            case [[recorded, other]] if recorded != other and None not in (recorded, other):
                return f" The run got {brief(recorded)}; another order gives {brief(other)}."
    return ""


def _check(merges: Sequence[Merge], stated: Statement) -> str:
    tried = [each for each in merges if each.orders]
    if not tried:
        return "nothing to check"
    extent = count(len(tried), "merge") + f" of {len(merges)}" * (len(tried) < len(merges))
    if not all(each.is_rebuilt for each in tried):
        return "not rebuilt from the writes"
    if not stated.can_be_checked:
        return f"rebuilt in {extent}; no policy to check"
    return "broken" if _breaches(tried, stated) else f"rebuilt, and kept to, in {extent}"
