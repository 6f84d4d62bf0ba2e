"""What can be read off a project's source without running it."""

import ast
import contextlib
import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from drillkit.common.limits import MAX_FILES
from drillkit.scenario.reading.langgraph_json import read_langgraph_json
from drillkit.workspace.template import Selection

_LARGEST_SOURCE = 1_000_000
_NOT_THE_PIPELINE = re.compile(r"(^|/)(tests?|docs?|examples?|notebooks?|evals?)/|(^|/)(conf)?test")
_MAKES_A_GRAPH = re.compile(r"StateGraph\(|\bcreate_(react_|deep_)?agent\(")
_RUNS_A_GRAPH = {"invoke", "ainvoke", "stream", "astream"}
_USUAL_NAMES = ("main", "app", "pipeline", "graph", "agent")


class Candidate(NamedTuple):
    kind: str
    """`graph`, `server` or `script`."""
    name: str


class Code:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._modules: dict[PurePath, ast.Module] = {}
        for file in itertools.islice(Selection(folder).walk(), MAX_FILES):
            path = file.relative_to(folder)
            if path.suffix == ".py" and not _NOT_THE_PIPELINE.search(str(path)):
                with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):
                    self._modules[path] = _parse(file)

    def candidates(self) -> list[Candidate]:
        """What could be drilled, the likeliest first."""
        found = [Candidate("graph", name) for name in read_langgraph_json(self._folder).graphs]
        paths = sorted(self._modules, key=lambda x: (x.stem not in _USUAL_NAMES, len(x.parts), x))
        has_saver = any(
            isinstance(node, ast.ImportFrom) and "checkpoint" in (node.module or "")
            for node in self._nodes()
        )
        servers, scripts, graphs = [], [], []
        for path in paths:
            module = self._modules[path]
            dotted = ".".join(path.with_suffix("").parts)
            servers += [Candidate("server", f"{dotted}:{name}") for name in _apps(module)]
            scripts += [Candidate("script", str(path))] * _is_script(module)
            graphs += [Candidate("graph", f"{path}:{name}") for name in _graphs(module)]
        if found:
            return found + servers + scripts
        # A program with no checkpointer has no resume of its own to drill.
        return servers + scripts + graphs if has_saver else graphs + servers + scripts

    def variables_needed(self) -> list[str]:
        """The environment variables that it reads with no default."""
        names: list[ast.expr] = []
        for node in self._nodes():
            match node:
                case ast.Subscript(value=holder, ctx=ast.Load()) if _name(holder) == "environ":
                    names.append(node.slice)
                case ast.Call(func=ast.Attribute(value=holder, attr="get"), args=[name]):
                    names += [name] * (_name(holder) == "environ")
                case ast.Call(func=function, args=[name], keywords=[]):
                    names += [name] * (_name(function) == "getenv")
        return _texts(names)

    def keys_read_from(self, field: str) -> list[str]:
        """`to` for `email["to"]` and `state["email"]["to"]`, where `field` is `email`."""
        subscripts = (node for node in self._nodes() if isinstance(node, ast.Subscript))
        return _texts([node.slice for node in subscripts if _name(node.value) == field])

    def _nodes(self) -> Iterator[ast.AST]:
        return (node for module in self._modules.values() for node in ast.walk(module))


def _parse(file: Path) -> ast.Module:
    if file.stat().st_size > _LARGEST_SOURCE:
        raise ValueError("generated code")
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(file.read_bytes())


def _name(node: ast.expr) -> object:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=key)):
            return key
    return None


def _texts(nodes: list[ast.expr]) -> list[str]:
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return list(dict.fromkeys(value for value in values if isinstance(value, str)))


def _assignments(module: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                yield name, value
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                yield name, value


def _apps(module: ast.Module) -> list[str]:
    values = _assignments(module)
    return [name for name, x in values if isinstance(x, ast.Call) and _name(x.func) == "FastAPI"]


def _graphs(module: ast.Module) -> list[str]:
    """The last first, since an outer graph is made after its parts."""
    factories = {
        each.name
        for each in module.body
        if isinstance(each, ast.FunctionDef) and _MAKES_A_GRAPH.search(ast.unparse(each))
    }
    names: list[str] = []
    for name, value in _assignments(module):
        text = ast.unparse(value)
        starts = (*(f"{x}.compile(" for x in names), *(f"{x}(" for x in factories))
        if isinstance(value, ast.Call) and (_MAKES_A_GRAPH.search(text) or text.startswith(starts)):
            names.append(name)
    return names[::-1] or sorted(factories)


def _is_script(module: ast.Module) -> bool:
    def runs_a_graph(node: ast.AST) -> bool:
        return any(
            isinstance(x, ast.Call) and _name(x.func) in _RUNS_A_GRAPH for x in ast.walk(node)
        )

    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    at_the_top = [each for each in module.body if not isinstance(each, definitions)]
    has_main = any(isinstance(x, ast.If) and "__main__" in ast.unparse(x.test) for x in at_the_top)
    return runs_a_graph(module) if has_main else any(map(runs_a_graph, at_the_top))
