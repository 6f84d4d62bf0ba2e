"""Finds what could be drilled in a project, and ranks it."""

import ast
import contextlib
import functools
import re
import shlex
import tomllib
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from drillkit.llm.builtin.wording import words_of
from drillkit.onboarding.reading.code import Code, Function, calls_in, name_of
from drillkit.scenario.reading.langgraph_json import read_langgraph_json

_MAKES_A_GRAPH = re.compile(r"StateGraph\(|\bcreate_(react_|deep_)?agent\(")
_RUNS_A_GRAPH = {"invoke", "ainvoke", "stream", "astream", "astream_events"}
_RUNS_AN_AGENT = re.compile(
    r"(?!(asyncio|anyio|trio|subprocess|uvicorn|typer|mcp)\.).*\.(iter|run(_\w+)?)|run_demo_loop"
)
_WAITS_FOR_A_PERSON = re.compile(
    r"run_demo_loop|.*\.to_cli(_sync)?|input|console\.input|(click|typer)\.(prompt|confirm)|(Int|Float)?(Prompt|Confirm)\.ask"
    r"|(questionary|inquirer|st|gr)\.\w+|PromptSession"
)
_A_REQUEST = "Please take care of my request."
_USUAL_PORT = 8000
_SERVES = re.compile(r"uvicorn|gunicorn|hypercorn|granian|fastapi (run|dev)")
_PORT = re.compile(r"(?:port[ =]|:)(\d{2,5})\b")
_USUAL_NAMES = {"main", "app", "pipeline", "graph", "agent", "run", "server"}
_OF_A_SIDE_SHOW = re.compile(
    r"101|demo|example|sample|tutorial|hello|smoke|bench|cron|eval|playground|scratch|seed|migrat"
)


class EntryPoint(NamedTuple):
    kind: str
    """`graph`, `server`, `script`, `agent` or `system`."""
    name: str
    command: tuple[str, ...] = ()
    """For a server, a script or an agent."""
    file: PurePath | None = None
    is_interactive: bool = False
    port: int = _USUAL_PORT
    process: str | None = None
    """For a server that is part of a system."""

    @property
    def title(self) -> str:
        return f"the {self.kind} {'in ' * (self.kind == 'system')}{self.name}"

    @property
    def arguments(self) -> str:
        """Those that make `drillkit init` take it."""
        option = "--compose" if self.kind == "system" else "--graph"
        return shlex.join(["--", *self.command] if self.command else [option, self.name])


def entry_points(code: Code) -> list[EntryPoint]:
    """The likeliest first."""
    servers, scripts, graphs = (
        sorted(find(code), key=_rank) for find in (servers_in, _scripts, _graphs)
    )
    servers = [_as_its_file_starts_it(each, code) for each in servers]
    scripts = [x for x in scripts if x.file not in {server.file for server in servers}]
    # Models, retrievers and clients have an `invoke` too.
    of_graphs = [x for x in scripts if x.file and _loads_a_graph(code, x.file)]
    scripts = of_graphs if of_graphs or servers or graphs else scripts
    scripts += sorted(_root_agents(code), key=_rank)
    if listed := list(_listed_graphs(code)):
        # Of the variants of one agent, one that asks for approvals has the most to lose.
        listed.sort(key=lambda x: (_is_a_side_show(x.name), not _asks(code, x.file)))
        return listed + servers + scripts
    has_saver = any(
        isinstance(node, ast.ImportFrom) and "checkpoint" in (node.module or "")
        for node in code.nodes
    )
    # A program with no checkpointer has no resume of its own to drill.
    found = servers + scripts + graphs if has_saver else graphs + servers + scripts
    return sorted(found, key=lambda x: _is_a_side_show(x.name))


def of_a_command(command: Sequence[str], code: Code) -> EntryPoint:
    """A command that starts one of the project's FastAPI applications is a server."""
    modules = (word.partition(":")[0] for word in command)
    files = (PurePath(x) if x.endswith(".py") else code.file_of(x) for x in modules)
    file = next((each for each in files if each in code.modules), None)
    named = next((x for x in command if re.fullmatch(r"[\w.]+:[A-Za-z_]\w*", x)), None)
    calls = calls_in(code.modules[file]) if file else ()
    serving = filter(_SERVES.search, (" ".join(command), *map(ast.unparse, calls)))
    if file and (how := next(serving, None)):
        loaded = code.imported_by(file)
        servers = (x for x in servers_in(code) if x.file in loaded or f"'{x.name}'" in how)
        if app := named or next((each.name for each in servers), None):
            port = _PORT.search(how)
            return EntryPoint(
                "server", app, tuple(command), file, port=int(port[1]) if port else _USUAL_PORT
            )
    return EntryPoint("script", shlex.join(command), tuple(command), file)


def _as_its_file_starts_it(server: EntryPoint, code: Code) -> EntryPoint:
    """What a file does before it serves, such as `DBOS.launch()`, uvicorn alone would skip."""
    assert server.file
    main = [*filter(_is_main, code.modules[server.file].body)]
    calls = [*calls_in(*_reached(code, server.file, main, calls_only=True))]
    serving = [x for x in calls if _SERVES.search(ast.unparse(x.func))]
    does_more = any(x not in calls_in(*serving) for x in calls)
    if not (serving and does_more):
        return server
    own = of_a_command(_command_for(code, server.file), code)
    return own._replace(name=server.name)


def _rank(entry: EntryPoint) -> tuple[object, ...]:
    file = entry.file or PurePath()
    return (
        _USUAL_NAMES.isdisjoint(words_of(file.stem)),
        file.stem not in _USUAL_NAMES,
        len(file.parts),
        file,
    )


def _is_a_side_show(name: str) -> bool:
    return bool(_OF_A_SIDE_SHOW.search(name.lower().replace("retrieval", "")))


def _asks(code: Code, file: PurePath | None) -> bool:
    modules = (code.modules[each] for each in (code.imported_by(file) if file else ()))
    return any(name_of(call.func) == "interrupt" for call in calls_in(*modules))


def _loads_a_graph(code: Code, file: PurePath) -> bool:
    calls = calls_in(*(code.modules[each] for each in code.imported_by(file)))
    makes_one = any(_MAKES_A_GRAPH.match(f"{name_of(call.func)}(") for call in calls)
    return makes_one or bool(code.agent_sdks(file))


def _listed_graphs(code: Code) -> Iterator[EntryPoint]:
    for name, source in read_langgraph_json(code.folder).graphs.items():
        where = source.rpartition(":")[0]
        file = PurePath(where) if where.endswith(".py") else code.file_of(where)
        yield (
            _graph(code, name, file) if file and file in code.modules else EntryPoint("graph", name)
        )


def _graph(code: Code, name: str, file: PurePath) -> EntryPoint:
    module = code.modules[file]
    making = [x for x in module.body if _MAKES_A_GRAPH.search(ast.unparse(x))]
    start = [x for x in _at_the_top(module) if not _is_main(x)] + making
    return EntryPoint("graph", name, (), file, _is_interactive(_reached(code, file, start)))


def _graphs(code: Code) -> Iterator[EntryPoint]:
    """In a file, the last first, since an outer graph is made after its parts."""
    for file, module in code.modules.items():
        if "StateGraph" not in ast.unparse(module) and code.agent_sdks(file):
            continue  # Its `create_agent` is the project's own.
        factories, names = _factories(module, _MAKES_A_GRAPH), list[str]()
        for name, value in _assigned_calls(module):
            text = ast.unparse(value)
            starts = (*(f"{x}.compile(" for x in names), *(f"{x}(" for x in factories))
            if _MAKES_A_GRAPH.search(text) or text.startswith(starts):
                names.append(name)
        # A builder and what it is compiled to are one graph.
        compiled = {
            name_of(x.func.value)
            for _, x in _assigned_calls(module)
            if isinstance(x.func, ast.Attribute)
        }
        for name in [x for x in names[::-1] if x not in compiled] or factories:
            yield _graph(code, f"{file}:{name}", file)


def servers_in(code: Code) -> Iterator[EntryPoint]:
    factories = {x: _factories(y, re.compile(r"\bFastAPI\(")) for x, y in code.modules.items()}
    makers = {"FastAPI", *(name for names in factories.values() for name in names)}
    apps = [
        (file, name, ())
        for file, module in code.modules.items()
        for name, value in _assigned_calls(module)
        if name_of(value.func) in makers
    ]
    made = [(file, name, ("--factory",)) for file, names in factories.items() for name in names]
    for file, name, options in apps or made:
        app = f"{code.name_of_module(file)}:{name}"
        command = ("python", "-m", "uvicorn", app, *options, "--port", str(_USUAL_PORT))
        yield EntryPoint("server", app, command, file)


def scripts_calling(code: Code, names: Container[object]) -> list[EntryPoint]:
    """The likeliest first."""
    found = (x for x, called in _all_scripts(code) if any(name_of(y) in names for y in called))
    return sorted(found, key=lambda x: (_is_a_side_show(x.name), _rank(x)))


def _scripts(code: Code) -> Iterator[EntryPoint]:
    for script, called in _all_scripts(code):
        runs_an_agent = any(_RUNS_AN_AGENT.fullmatch(ast.unparse(each)) for each in called)
        has_an_sdk = runs_an_agent and script.file and code.agent_sdks(script.file)
        if _RUNS_A_GRAPH & set(map(name_of, called)) or has_an_sdk:
            yield script


@functools.lru_cache(1)
def _all_scripts(code: Code) -> list[tuple[EntryPoint, list[ast.expr]]]:
    """Each with the functions that it may call."""
    found = []
    imported = {each for file in code.modules for each in code.imported_by(file)[1:]}
    starts: dict[PurePath, tuple[list[ast.stmt], str, tuple[str, ...]]] = {}
    for name, file, function in _installed_commands(code):
        start = f"from {code.name_of_module(file)} import {function}; {function}()"
        is_installed = (code.folder / ".venv/bin" / name).exists()
        command: tuple[str, ...] = (name,) if is_installed else ("python", "-c", start)
        starts[file] = ast.parse(f"{function}()").body, name, command
    for file, module in code.modules.items():
        top = _at_the_top(module)
        if any(map(_is_main, top)) or (file not in imported and file not in starts):
            starts[file] = top, str(file), _command_for(code, file)
    for file, (statements, name, command) in starts.items():
        # Typer and Click call what their decorators have collected.
        commands = [
            x for x in code.modules[file].body if re.match(r"@[\w.]*command", ast.unparse(x))
        ]
        reached = _reached(code, file, [*statements, *commands], calls_only=True)
        is_interactive = _is_interactive(_reached(code, file, [*statements, *commands]))
        script = EntryPoint("script", name, command, file, is_interactive)
        found.append((script, [call.func for call in calls_in(*reached)]))
    return found


def _root_agents(code: Code) -> Iterator[EntryPoint]:
    """ADK's command runs a folder. It begins a new session at each start, so none is stored."""
    for file, module in code.modules.items():
        names = {name_of(x) for each in _at_the_top(module) for x in ast.walk(each)}
        if file.name == "agent.py" and "root_agent" in names:
            command = ("python", "-m", "google.adk.cli", "run", "--in_memory", str(file.parent))
            yield EntryPoint("agent", str(file), (*command, _A_REQUEST), file)


def _command_for(code: Code, file: PurePath) -> tuple[str, ...]:
    if code.root_of(file) == file.parent:
        return "python", str(file)
    return "python", "-m", code.name_of_module(file).removesuffix(".__main__")


def _installed_commands(code: Code) -> Iterator[tuple[str, PurePath, str]]:
    with contextlib.suppress(OSError, ValueError, KeyError, AttributeError, TypeError):
        project = tomllib.loads((code.folder / "pyproject.toml").read_text("utf-8-sig"))
        for name, reference in project["project"]["scripts"].items():
            module, _, function = reference.partition(":")
            if (file := code.file_of(module)) and function.isidentifier():
                yield name, file, function


def _reached(
    code: Code, file: PurePath, start: Sequence[ast.AST], calls_only: bool = False
) -> list[ast.AST]:
    """These statements, and the functions that they may lead to, going by names alone."""
    named: defaultdict[object, list[ast.AST]] = defaultdict(list)
    for each in code.imported_by(file):
        for node in ast.walk(code.modules[each]):
            if isinstance(node, ast.ClassDef):
                named[node.name] += [x for x in node.body if getattr(x, "name", "") == "__init__"]
            # A module that is imported may have a `main` of its own.
            elif isinstance(node, Function) and (node.name != "main" or not named["main"]):
                named[node.name].append(node)
    reached = list(start)
    for node in reached:
        for used in _called(node) if calls_only else ast.walk(node):
            reached += named.pop(name_of(used), ())
    return reached


def _called(node: ast.AST) -> Iterator[ast.AST]:
    """A function that is only made a node of a graph is not called."""
    for call in calls_in(node):
        yield call.func
        yield from call.args if name_of(call.func) in ("run", "Fire") else ()


def _is_interactive(reached: Sequence[ast.AST]) -> bool:
    return any(_WAITS_FOR_A_PERSON.fullmatch(ast.unparse(x.func)) for x in calls_in(*reached))


def _at_the_top(module: ast.Module) -> list[ast.stmt]:
    return [each for each in module.body if not isinstance(each, Function | ast.ClassDef)]


def _is_main(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)


def _factories(module: ast.Module, makes: re.Pattern[str]) -> list[str]:
    functions = (x for x in module.body if isinstance(x, Function))
    returning = (x for x in functions if any(isinstance(y, ast.Return) for y in ast.walk(x)))
    return sorted(each.name for each in returning if makes.search(ast.unparse(each)))


def _assigned_calls(module: ast.Module) -> Iterator[tuple[str, ast.Call]]:
    for statement in module.body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=ast.Call() as value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.Call() as value)
            ):
                yield name, value
