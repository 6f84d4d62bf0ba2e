"""A project's source, and what can be read off it without running it."""

import ast
import contextlib
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PurePath

from drillkit.frameworks import frameworks
from drillkit.workspace.template import Selection

Function = ast.FunctionDef | ast.AsyncFunctionDef

_LARGEST_SOURCE = 1_000_000
_NOT_THE_PIPELINE = re.compile(r"(^|/)(tests?|docs?|examples?|notebooks?|evals?)/|(^|/)(conf)?test")
_A_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]+")


class Code:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = [each.relative_to(folder) for each in Selection(folder).bounded_walk()]
        self.modules: dict[PurePath, ast.Module] = {}
        for path in self.files:
            if path.suffix == ".py" and not _NOT_THE_PIPELINE.search(str(path)):
                with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):
                    self.modules[path] = _parse(folder / path)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for module in self.modules.values() for node in ast.walk(module)]

    def variables_read(self) -> list[str]:
        """The environment variables that it reads with no default, or with an empty one."""
        names: list[ast.expr] = []
        for node in self.nodes:
            match node:
                case ast.Subscript(value=holder, ctx=ast.Load()) if name_of(holder) == "environ":
                    names.append(node.slice)
                case ast.Call(func=function, args=[name, *default]) if _gets_a_variable(function):
                    given = (*default, *(each.value for each in node.keywords))
                    names += [name] * all(
                        isinstance(x, ast.Constant) and not x.value for x in given
                    )
        return texts_of(names)

    @cached_property
    def variables_named(self) -> list[str]:
        """All that could be one: texts in capitals, and the fields of pydantic's settings."""
        names = texts_of(self.nodes)
        for node in self.nodes:
            if isinstance(node, ast.ClassDef) and "BaseSettings" in map(name_of, node.bases):
                prefix = re.search(r"env_prefix\W+(\w*)", ast.unparse(node))
                fields = (name_of(x.target) for x in node.body if isinstance(x, ast.AnnAssign))
                names += [f"{prefix[1] if prefix else ''}{name}".upper() for name in fields]
        return [name for name in dict.fromkeys(names) if _A_VARIABLE.fullmatch(name)]

    def is_only_a_schema(self, name: str) -> bool:
        """A pydantic model with no method, which as a tool is a mere signal of the model's."""
        given = (
            x.value for x in self.nodes if isinstance(x, ast.keyword) and x.arg == "args_schema"
        )
        return name not in map(name_of, given) and any(
            "BaseModel" in map(name_of, node.bases)
            and not any(isinstance(each, Function) for each in node.body)
            for node in self.nodes
            if isinstance(node, ast.ClassDef) and node.name == name
        )

    def keys_read_from(self, field: str) -> list[str]:
        """`to` for `email["to"]` and `state["email"]["to"]`, where `field` is `email`."""
        subscripts = (node for node in self.nodes if isinstance(node, ast.Subscript))
        return texts_of(node.slice for node in subscripts if name_of(node.value) == field)

    def agent_sdks(self, path: PurePath) -> list[str]:
        """Those that importing this file may load, by their names."""
        imported = {x for each in self.imported_by(path) for x in self._imports_of(each, False)}
        return [
            each.name
            for each in frameworks().values()
            for package in each.packages[: each.has_turns]
            if not self.file_of(package)
            if any(f"{name}.".startswith(f"{package}.") for name in imported)
        ]

    def file_of(self, module: str) -> PurePath | None:
        """The one nearest to the top that can be imported by this name from some folder."""
        return self._files_by_name.get(module)

    def root_of(self, path: PurePath) -> PurePath:
        """The folder from which the project imports this file."""
        tops = {name.partition(".")[0] for name in self._imports_of(path, relative=False)}
        folders = list(path.parents)
        if package := next((x for x in reversed(folders[:-1]) if x.name in tops), None):
            return package.parent
        return next(x for x in folders if x / "__init__.py" not in self.modules or not x.name)

    def name_of_module(self, path: PurePath) -> str:
        return _dotted(path.relative_to(self.root_of(path)))

    def imported_by(self, path: PurePath) -> list[PurePath]:
        """The project's files that importing this one may load, itself first."""
        found = [path]
        for each in found:
            files = filter(None, map(self.file_of, self._imports_of(each, relative=True)))
            found += [x for x in dict.fromkeys(files) if x not in found]
        return found

    @cached_property
    def _files_by_name(self) -> dict[str, PurePath]:
        found: dict[str, PurePath] = {}
        for path in sorted(self.modules, key=lambda x: len(x.parts)):
            for root in path.parents:
                if root / "__init__.py" not in self.modules or root.name in ("", "src"):
                    found.setdefault(_dotted(path.relative_to(root)), path)
        return found

    def _imports_of(self, path: PurePath, relative: bool) -> Iterator[str]:
        for node in ast.walk(self.modules[path]):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom) and (relative or not node.level):
                above = path.parts[: -node.level] if node.level else ()
                module = ".".join(filter(None, (*above, node.module)))
                yield from (module, *(f"{module}.{each.name}" for each in node.names))


def name_of(node: ast.AST) -> object:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=key)):
            return key
    return None


def texts_of(nodes: Iterable[ast.AST]) -> list[str]:
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return list(dict.fromkeys(value for value in values if isinstance(value, str)))


def calls_in(*nodes: ast.AST) -> Iterator[ast.Call]:
    return (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Call))


def _parse(file: Path) -> ast.Module:
    if file.stat().st_size > _LARGEST_SOURCE:
        raise ValueError("generated code")
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(file.read_bytes())


def _dotted(path: PurePath) -> str:
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def _gets_a_variable(function: ast.expr) -> bool:
    is_of_environ = isinstance(function, ast.Attribute) and name_of(function.value) == "environ"
    return name_of(function) == ("get" if is_of_environ else "getenv")
