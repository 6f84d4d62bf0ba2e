"""State that does not mean the same after a resume: changed by storage, or pointing outside."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from pydantic import JsonValue

from drillkit.audit.remarks import INPUT, actors, remark, writers
from drillkit.common.wording import brief, listing
from drillkit.records.audit import Remark, RemarkKind
from drillkit.records.history import History
from drillkit.records.study import Loss, Study
from drillkit.scenario.schema import Scenario

_NAMES_A_REFERENCE = re.compile(r"(_ids?|[a-z]Ids?|_refs?)$")
_WORD = re.compile(r"[\w-]+")


def losses(study: Study) -> Iterator[Remark]:
    for loss in study.losses:
        nodes = actors(loss.tasks) or [INPUT]
        evidence = (
            f"As written by {listing(nodes)}, {_change(loss)}, and a resume goes on with that."
        )
        remedy = (
            "Store a plain value such as a list, a string or a dict, and convert it where it is "
            "read. Or give the checkpointer a serialiser that keeps this type."
        )
        yield remark(RemarkKind.LOSSY_FIELD, "serialiser", loss.field, nodes, evidence, remedy)


def _change(loss: Loss) -> str:
    place = loss.field + "".join(f"[{each}]" for each in loss.path)
    old, new = "", ""
    match list(loss.shown.values()):
        case [[was, became]]:
            old, new = (f" {brief(x)}" if x is not None else "" for x in (was, became))
    article = "another" if loss.new_type == loss.old_type else "the"
    back = "None" if loss.new_type == "NoneType" else f"{article} {loss.new_type}{new}"
    return f"{place} is the {loss.old_type}{old}. The serialiser gives it back as {back}"


def outside_references(history: History, study: Study, scenario: Scenario) -> Iterator[Remark]:
    kind, by_field = RemarkKind.OUTSIDE_REFERENCE, writers(study)
    for phrase in study.phrases:
        if (nodes := actors(phrase.tasks)) not in ([], [INPUT]):
            evidence = (
                f"{listing(nodes)} wrote the words {brief(phrase.words)}. A model that resumes "
                "from the state alone may not know what they stand for."
            )
            remedy = "Write down the thing itself: the result, or what is done and what is left."
            yield remark(kind, "text", phrase.field, nodes, evidence, remedy)
    for field, reference in _dangling(history, scenario):
        if INPUT not in (nodes := by_field[field]) and nodes:
            evidence = (
                f"The id {brief(reference)}, written by {listing(nodes)}, is nowhere else in the "
                "final state, and no service gave it or was given it."
            )
            remedy = "Store what it stands for beside it, unless that outlasts a kill elsewhere."
            yield remark(kind, "id", field, nodes, evidence, remedy)


def _dangling(history: History, scenario: Scenario) -> Iterator[tuple[str, str]]:
    references = [
        (field, each)
        for state in history.states.values()
        for field, value in (state.items() if isinstance(state, dict) else ())
        for each in _references(value, field)
    ]
    if not references:
        return
    outside = [[x.path, x.content, x.key, x.created] for x in history.attempts]
    text = json.dumps([history.states, outside], ensure_ascii=False) + scenario.model_dump_json()
    words = Counter(_WORD.findall(text))
    words.subtract(each for _, each in references)
    yield from ((field, each) for field, each in references if words[each] <= 0)


def _references(value: JsonValue, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _references(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _references(item, name)
    elif isinstance(value, str) and _NAMES_A_REFERENCE.search(name) and _WORD.fullmatch(value):
        yield value
