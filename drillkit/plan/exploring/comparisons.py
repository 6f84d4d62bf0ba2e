"""The words and numbers that a pipeline's code compares values with, read off its source."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from drillkit.probe.secret_names import SECRET_NAME
from drillkit.records.source import Stack

_LONGEST_WORD = 60
_TESTS_OF_TEXT = ("startswith", "endswith", "find", "count")
_TESTS_OF_A_PATTERN = ("search", "match", "fullmatch")
_NOT_AN_ANSWER = frozenset(("__name__", "name", "role", "tool_calls", "environ", "getenv", "len"))

Constant = str | int | float
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Comparison:
    value: Constant
    names: frozenset[str]
    """Those in the other operand: `state` and `route`, for `state["route"] == "refund"`."""
    function: str = ""
    file: str = ""
    lines: range = range(0)
    """Of the function."""


class Comparisons:
    def __init__(self, modules: Mapping[str, ast.Module], is_secret: Callable[[str], bool]) -> None:
        """`modules` go by their paths from the scenario's folder."""
        self._all = [x for file in sorted(modules) for x in _in_module(file, modules[file])]
        self._routers: dict[str, set[str]] = {}
        """For each routing function, the nodes that it follows, where the code spells them out."""
        for file in sorted(modules):
            for call in _calls_of("add_conditional_edges", modules[file]):
                self._note_router(file, call)
        # A path's choices are stored.
        self._all = [x for x in self._all if not any(map(SECRET_NAME.search, x.names))]
        self._is_secret = is_secret

    def with_field(self, field: str) -> list[Constant]:
        return self._values([each for each in self._all if field in each.names])

    def after(self, node: str, definition: Stack) -> list[Constant]:
        """Those of the node itself, and of the routers that follow it."""
        routers = {name for name, nodes in self._routers.items() if node in nodes}
        return self._of_answers(routers, [definition])

    def anywhere(self, definitions: list[Stack]) -> list[Constant]:
        """Those of every router, and of these nodes."""
        return self._of_answers(set(self._routers), definitions)

    def _of_answers(self, routers: set[str], definitions: list[Stack]) -> list[Constant]:
        def is_in_a_node(each: Comparison) -> bool:
            return any(x.file == each.file and x.line in each.lines for y in definitions for x in y)

        near = (each for each in self._all if each.function in routers or is_in_a_node(each))
        return self._values([each for each in near if each.names.isdisjoint(_NOT_AN_ANSWER)])

    def _values(self, comparisons: list[Comparison]) -> list[Constant]:
        values = dict.fromkeys(each.value for each in comparisons)
        return [each for each in values if not self._is_secret(str(each))]

    def _note_router(self, file: str, call: ast.Call) -> None:
        given = dict(zip(("source", "path", "path_map"), call.args, strict=False))
        given |= {each.arg or "": each.value for each in call.keywords}
        router, ends = given.get("path"), given.get("path_map")
        name = getattr(router, "id", None) or getattr(router, "attr", f"{file}:{call.lineno}")
        self._routers.setdefault(name, set()).update(map(str, _constants(given.get("source"))))
        if isinstance(router, ast.Lambda):
            self._all += [Comparison(x, names, name) for x, names in _compared(router)]
        # A router may return the answer itself, as the name of a node or a key of the map.
        keys = ast.List(list(filter(None, ends.keys))) if isinstance(ends, ast.Dict) else ends
        self._all += [Comparison(each, frozenset(), name) for each in _constants(keys)]


def _in_module(file: str, module: ast.Module) -> Iterator[Comparison]:
    named = {
        target.id: statement.value
        for statement in module.body
        if isinstance(statement, ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }
    for function in (each for each in ast.walk(module) if isinstance(each, _Function)):
        lines = range(function.lineno, (function.end_lineno or 0) + 1)
        for value, names in _compared(function, named):
            yield Comparison(value, names, function.name, file, lines)


def _compared(
    code: ast.AST, named: Mapping[str, ast.expr] | None = None
) -> Iterator[tuple[Constant, frozenset[str]]]:
    """`named` are the module's constants."""
    # With `route = answer.kind`, what `route` is compared with is for `kind` too.
    origins = {
        target.id: _names(statement.value)
        for statement in ast.walk(code)
        if isinstance(statement, ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }
    for given, subject in _operands(code):
        given = (named or {}).get(getattr(given, "id", ""), given)
        names = _names(subject)
        names = names.union(*(origins.get(name, ()) for name in names))
        yield from ((value, names) for value in _constants(given))


def _operands(code: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """What may be a constant, and what it is compared with."""
    for node in ast.walk(code):
        match node:
            case ast.Compare(left=left, comparators=[right, *_]):
                yield from ((left, right), (right, left))
            case ast.Call(func=ast.Attribute(value=text, attr=test), args=[word]) if (
                test in _TESTS_OF_TEXT
            ):
                yield word, text
            case ast.Call(
                func=ast.Attribute(attr=test), args=[ast.Constant(value=str(pattern)), text, *_]
            ) if test in _TESTS_OF_A_PATTERN:
                words = re.findall(r"[^\W\d][\w ]+", re.sub(r"\\.|\[.*?\]", "|", pattern))
                yield ast.List([ast.Constant(each.strip()) for each in words]), text
            case ast.Match(subject=subject):
                cases = (x for x in ast.walk(node) if isinstance(x, ast.MatchValue))
                yield from ((each.value, subject) for each in cases)
            case ast.GeneratorExp(elt=ast.Compare() as test, generators=[loop]):
                yield loop.iter, test  # any(word in text for word in ("sue", "lawyer"))


def _constants(node: ast.expr | None) -> Iterator[Constant]:
    match node:
        case ast.Constant(value=str(word)) if 0 < len(word) <= _LONGEST_WORD and word.isprintable():
            yield word
        case ast.Constant(value=int(number) | float(number)) if not isinstance(number, bool):
            yield number
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            yield from (value for item in items for value in _constants(item))
        case ast.Dict(keys=keys):
            yield from (value for key in keys for value in _constants(key))


def _names(node: ast.expr) -> frozenset[str]:
    parts = (getattr(x, name, None) for x in ast.walk(node) for name in ("id", "attr", "value"))
    return frozenset(each for each in parts if isinstance(each, str))


def _calls_of(method: str, module: ast.Module) -> Iterator[ast.Call]:
    calls = (each for each in ast.walk(module) if isinstance(each, ast.Call))
    return (each for each in calls if getattr(each.func, "attr", None) == method)
