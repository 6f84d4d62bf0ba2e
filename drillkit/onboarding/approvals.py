"""Rules that answer a graph's interrupts: one for each kind of answer, the usual one first."""

import ast
import json
from collections.abc import Iterator
from typing import Any

from pydantic import JsonValue

from drillkit.judge.guesses import APPROVALS
from drillkit.llm.builtin.wording import APPROVING, DECLINING, suggests
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.dry_run import DryRun
from drillkit.onboarding.reading.code import Code, Function, calls_in, name_of, texts_of
from drillkit.onboarding.tools import only_reads
from drillkit.records.points import node_of

Rule = dict[str, JsonValue]
_Path = tuple[str | int, ...]

_FEEDBACK = "Go ahead."
_AGREEING = APPROVING | {"y", "continue", "confirm", "proceed"}
_REFUSING = DECLINING | {"no", "n", "false", "abort", "stop"}
_PLAIN: tuple[list[JsonValue], ...] = (
    [True, False],
    ["yes", "no"],
    [{"approved": True}, {"approved": False}],
    [[{"type": "accept"}], [{"type": "ignore"}]],
)
_FOR_THE_INBOX: dict[str, JsonValue] = {
    "allow_accept": {"type": "accept"},
    "allow_respond": {"type": "response", "args": _FEEDBACK},
    "allow_ignore": {"type": "ignore"},
}
_ABOUT = (
    "Answers to interrupts. The first that fits is the usual one, and exploring tries the others."
)


class Approvals:
    def __init__(self, draft: Draft, code: Code) -> None:
        self._draft, self._code = draft, code
        self._forms: dict[str, list[list[Rule]]] = {}
        """For each node, the rules that it has now, and then those of other forms."""

    def answer_new_questions(self, run: DryRun) -> Iterator[str]:
        for life in run.lives if self._draft.get("target", "graph") else ():
            if not (isinstance(life.result, dict) and "unanswered" in life.result):
                continue
            node = str(life.result["node"] or "")
            waiting = [node_of(x.name) for x in life.tasks if x.ending == "interrupted"]
            read = answers_in_the_code(self._code, [*filter(None, (*waiting, node))])
            forms = rules_for(life.result["unanswered"], read, node)
            if self._add(forms[0]):
                # If none helps, the answer was not to blame, and the likeliest comes back.
                self._forms[node] = forms + forms[: len(forms) > 1]
                yield f"{node or 'it'} asked for an approval"

    def try_another_form(self, run: DryRun) -> Iterator[str]:
        """A node that fails whenever it has been answered wants its answer in another form."""
        for node, (old, *others) in self._forms.items():
            endings = {
                x.ending for life in run.lives for x in life.tasks if node_of(x.name) == node
            }
            if others and "raised" in endings and "returned" not in endings:
                rules = self._draft.get("target", "approvals")
                rules[:] = [rule for rule in rules if rule not in old]
                self._add(others[0])
                self._forms[node] = others
                yield f"{node} failed on its answer"

    def add_edits(self, run: DryRun) -> None:
        """An edit for the Inbox names an action and its arguments, so it needs a call to copy."""
        usual = [rules[0][0] for rules in self._forms.values()]
        accept = next((x for x in usual if x.get("when") == _words_for("allow_accept", True)), None)
        if not accept or "allow_edit" not in texts_of(self._code.nodes):
            return
        edits: dict[str, JsonValue] = {}
        for life in run.lives:
            asking = {node_of(x.name) for x in life.tasks if x.ending == "interrupted"}
            for call in (x for x in life.tools if x.ended and node_of(x.task) in asking):
                if not only_reads(call):
                    action = {"action": call.name, "args": call.arguments}
                    edits.setdefault(call.name, {"type": "edit", "args": action})
        for name, edit in edits.items():
            answer = [edit] if isinstance(accept["answer"], list) else edit
            self._add([{"when": _words_for("action", name), "answer": answer}])

    def _add(self, rules: list[Rule]) -> bool:
        plain = [each for each in rules if "${" not in str(each)]  # which a scenario refuses here
        added = [self._draft.append("target", "approvals", item=x, why=_ABOUT) for x in plain]
        if any(added):
            self._draft.guess(APPROVALS)
        return any(added)


def rules_for(asked: JsonValue, read_off_the_code: list[JsonValue], node: str) -> list[list[Rule]]:
    """The forms that an answer may have, the likeliest first."""
    match asked:
        case {"action_requests": [{"name": str()}, *_] as actions, "review_configs": list(reviews)}:
            # An answer has a decision for each action, so it fits just this list of them.
            when = _words_for("review_configs", reviews)
            return [[{"when": when, "answer": x} for x in _for_the_middleware(actions, reviews)]]
        case [{"action_request": dict(), "config": dict()}, *_]:
            return [_for_the_inbox(in_a_list=True)]
        case {"action_request": dict(), "config": dict()}:
            return [_for_the_inbox(in_a_list=False), _for_the_inbox(in_a_list=True)]
    asker: Rule = {"node": node} if node else {}
    forms = (each for each in (read_off_the_code, *_PLAIN) if each)
    return [[asker | {"answer": answer} for answer in answers] for answers in forms]


def _words_for(key: str, value: JsonValue) -> str:
    """As they stand in a question's JSON."""
    return json.dumps({key: value}, ensure_ascii=False)[1:-1]


def _for_the_inbox(in_a_list: bool) -> list[Rule]:
    """In the form of LangChain's Agent Inbox, whose questions say which answers they allow."""
    return [
        {"when": _words_for(flag, True), "answer": [answer] if in_a_list else answer}
        for flag, answer in _FOR_THE_INBOX.items()
    ]


def _for_the_middleware(actions: Any, reviews: Any) -> list[JsonValue]:
    """In the form of LangChain's `HumanInTheLoopMiddleware`."""

    def decision(kind: str, action: Any) -> JsonValue:
        edited = {"name": action["name"], "args": action.get("args", {})}
        more: Any = {"edit": {"edited_action": edited}, "respond": {"message": _FEEDBACK}}
        return {"type": kind, **more.get(kind, {})}

    allowed = [each.get("allowed_decisions", ()) for each in reviews]
    kinds = [x for x in ("approve", "edit", "respond", "reject") if all(x in y for y in allowed)]
    return [{"decisions": [decision(kind, x) for x in actions]} for kind in kinds or ["approve"]]


def answers_in_the_code(code: Code, nodes: list[str]) -> list[JsonValue]:
    """The values that the function which asks compares its answer with."""
    asking = [
        each
        for each in code.nodes
        if isinstance(each, Function)
        and any(name_of(x.func) == "interrupt" for x in calls_in(each))
    ]
    names: set[object] = {each.rpartition("/")[2] for each in nodes}
    for call in (x for x in code.nodes if isinstance(x, ast.Call) and len(x.args) == 2):
        if name_of(call.func) == "add_node" and getattr(call.args[0], "value", None) in names:
            names.add(name_of(call.args[1]))
    function = next((x for x in asking if x.name in names), asking[0] if len(asking) == 1 else None)
    return _Reading(function).answers() if function else []


class _Reading:
    def __init__(self, function: Function) -> None:
        self._names: dict[str, _Path] = {}
        self._compared: dict[_Path, list[JsonValue]] = {}
        self._read: list[_Path] = []
        nodes = (x for x in ast.walk(function) if isinstance(x, ast.stmt | ast.expr))
        for node in sorted(nodes, key=lambda x: x.lineno):
            self._take(node)

    def answers(self) -> list[JsonValue]:
        if not self._compared:
            return []
        path, values = max(self._compared.items(), key=lambda item: len(item[1]))
        if len(values) == 1 and isinstance(values[0], str):
            values.append("yes" if suggests(values[0], _REFUSING) else "no")
        values.sort(key=lambda x: (not suggests(x, _AGREEING), suggests(x, _REFUSING)))
        beside = [x[-1] for x in self._read if path and x[:-1] == path[:-1] and x != path]
        answers = []
        for value in values:
            for depth, key in enumerate(reversed(path)):
                others = {x: _FEEDBACK for x in beside if isinstance(x, str) and not depth}
                value = [value] if isinstance(key, int) else {key: value, **others}
            answers.append(value)
        return answers

    def _take(self, node: ast.AST) -> None:
        match node:
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=value)
            ):
                if value and (path := self._path(value)) is not None:
                    if isinstance(target, ast.Tuple | ast.List):
                        target, path = target.elts[0], (*path, 0)
                    self._names[str(name_of(target))] = path
            case ast.Compare(left=left, comparators=[right]):
                self._compare(left, *getattr(right, "elts", [right])[:1])
            case ast.Match(subject=subject, cases=cases):
                self._compare(subject, *(getattr(x.pattern, "value", subject) for x in cases))
            case ast.If(test=test) | ast.IfExp(test=test):
                test = test.operand if isinstance(test, ast.UnaryOp) else test
                self._compare(test, ast.Constant(True), ast.Constant(False))
            case ast.Subscript() if path := self._path(node):
                self._read.append(path)

    def _compare(self, subject: ast.expr, *others: ast.expr) -> None:
        values = [x.value for x in others if isinstance(x, ast.Constant)]
        if (path := self._path(subject)) is not None:
            for value in (each for each in values if isinstance(each, str | bool)):
                known = self._compared.setdefault(path, [])
                known += [value] * (value not in known)

    def _path(self, node: ast.expr) -> _Path | None:
        """The part of the answer that an expression is, if any."""
        match node:
            case ast.Name(id=name):
                return self._names.get(name)
            case ast.Call(func=function) if name_of(function) == "interrupt":
                return ()
            case (
                ast.Subscript(value=whole, slice=ast.Constant(value=str() | int() as key))
                | ast.Call(
                    func=ast.Attribute(value=whole, attr="get"),
                    args=[ast.Constant(value=str() as key), *_],
                )
            ):
                return None if (path := self._path(whole)) is None else (*path, key)
            case (
                ast.Call(func=ast.Attribute(value=text, attr="lower" | "strip" | "upper"))
                | ast.Call(func=ast.Name(id="str"), args=[text])
            ):
                return self._path(text)
        return None
