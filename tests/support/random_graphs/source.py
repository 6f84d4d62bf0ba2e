"""Writes a program out as Python, with its scenario."""

import re
import textwrap

import yaml

from random_graphs.programs import Choice, Fan, Loop, Parallel, Step, Subgraph

_IMPORTS = {
    "asyncio.": "import asyncio",
    "itertools.": "import itertools",
    "json.": "import json",
    "operator.": "import operator",
    "os.": "import os",
    "tempfile.": "import tempfile",
    "time.": "import time",
    "urllib.error.": "import urllib.error",
    "urllib.request.": "import urllib.request",
    "uuid.": "import uuid",
    "datetime.": "from datetime import UTC, datetime",
    "Path(": "from pathlib import Path",
    "TypedDict": "from typing import Annotated, TypedDict\n",
    "SqliteSaver.": "from langgraph.checkpoint.sqlite import SqliteSaver",
    "AsyncSqliteSaver.": "from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver",
    "StateGraph(": "from langgraph.graph import END, START, StateGraph",
    "Send(": "from langgraph.types import Send",
}

# Collecting garbage among LangGraph's modules would be nearly half of a cold life.
_BEFORE_IMPORTS = "import gc\n\ngc.disable()\n"

_PROGRAM = '''\
gc.freeze()
gc.enable()

CONFIG = {{"configurable": {{"thread_id": {program.thread}}}}}
INPUT = {program.input}
{program.preamble}


class Result(TypedDict, total=False):
    made: Annotated[dict, operator.or_]
    notes: Annotated[dict, operator.or_]


class State(Result, total=False):
    order: str
    log: Annotated[list, operator.add]
{fields}


def request(method, path, body, headers):
    data = body and json.dumps(body).encode()
    call = urllib.request.Request(os.environ["API"] + path, data, headers, method=method)
    with urllib.request.urlopen(call) as reply:
        return json.load(reply)


{async_}def post(path, body, key=None, header="Idempotency-Key"):
    reply = {request}"POST", path, body, {{header: key}} if key else {{}})
    return reply["id"]


{async_}def put(path, body):
    {request}"PUT", path, body, {{}})


{async_}def find(path, ref):
    found = {request}"GET", path + "?ref=" + ref, None, {{}})
    return found[0]["id"] if found else None


def reference(state, node, *fields):
    """Names one run of a node."""
    return "-".join([node, state["order"], *(str(state.get(name, 0)) for name in fields)])


def made_by(state, node):
    return [made for ref, made in sorted(state["made"].items()) if ref.startswith(node + "-")]


{functions}


{graphs}


{async_}def main():
    {async_}with {saver}.from_conn_string({program.store}) as saver:
        graph = builder.compile(checkpointer=saver)
        stored = {wait}saver.{a}get_tuple(CONFIG)
{start}
        result = {wait}graph.{a}invoke(start, CONFIG, durability="{program.durability}")
    print(json.dumps(result))


{main}
'''

_SYNC = {"async_": "", "wait": "", "a": "", "saver": "SqliteSaver", "main": "main()"}
_SYNC["request"] = "request("
_ASYNC = {"async_": "async ", "wait": "await ", "a": "a", "saver": "AsyncSqliteSaver"}
_ASYNC |= {"main": "asyncio.run(main())", "request": "await asyncio.to_thread(request, "}


def python_of(program):
    words = _ASYNC if program.is_async else _SYNC
    text = _PROGRAM.format(
        program=program,
        fields="\n".join(f"    {name}: {kind}" for name, kind in program.fields.items()),
        functions="\n\n\n".join(_function(step, words) for step in program.steps),
        graphs="\n".join(_Graph("builder", "State", program.flow).lines),
        start=textwrap.indent(program.start, " " * 8),
        **words,
    )
    used = [line for use, line in _IMPORTS.items() if re.search(rf"\b{re.escape(use)}", text)]
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join([_BEFORE_IMPORTS, *used, "", text]))


def scenario_of(program):
    api = {"kind": "http", "idempotency": "stripe"}
    if lists := [step for step in program.steps if step.way == "looks-first"]:
        api["routes"] = [{"path": f"/{step.name}", "remember": True} for step in lists]
    target = {"command": "python pipeline.py", "env": {"API": "${api.url}"}}
    target["env"] |= {"PYTHONHASHSEED": "1"} if program.pins_hash_seed else {}
    target |= {"timeout": program.timeout} if program.timeout else {}
    return yaml.safe_dump({"target": target, "services": {"api": api}}, sort_keys=False)


def _function(step, words):
    code = step.code.replace("{name}", step.name)
    code = code.replace("{source}", step.source.name) if step.source else code
    names = ", ".join(f'"{name}"' for name in (step.name, *step.place.scope))
    lines = [
        f"ref = reference(state, {names})",
        f"body = {_mapping(step.body)}",
        re.sub(r"\b(?=(post|put|find)\()", words["wait"], code),
        "return " + _mapping({"made": "{ref: made}", "log": "[ref]"} | step.updates),
    ]
    return f"{words['async_']}def {step.name}(state):\n" + textwrap.indent("\n".join(lines), "    ")


def _mapping(expressions):
    return "{" + ", ".join(f'"{key}": {value}' for key, value in expressions.items()) + "}"


class _Graph:
    """The lines that build one graph, after those of its subgraphs."""

    def __init__(self, name, arguments, flow):
        self._name, self._subgraphs, self._nodes, self._edges = name, [], [], []
        self._flow(["START", *flow, "END"])
        own = [f"{name} = StateGraph({arguments})", *self._nodes, *self._edges]
        self.lines = [*self._subgraphs, *own]

    def _flow(self, flow):
        for before, block, after in zip([None, *flow], flow, [*flow[1:], None], strict=False):
            if isinstance(block, Parallel | Choice | Fan | Loop):
                self._between(_label(before), block, _label(after))
                continue
            self._add_node(block)
            if isinstance(before, str | Step | Subgraph):
                self._edge(_label(before), _label(block))

    def _between(self, before, block, after):
        match block:
            case Parallel(branches):
                for branch in branches:
                    self._edge(before, _label(branch[0]))
                    self._flow(branch)
                self._edge(f"[{', '.join(_label(branch[-1]) for branch in branches)}]", after)
            case Choice(flag, if_set, otherwise):
                ways = _label(if_set[0]), _label(otherwise[0])
                self._route(before, f'{ways[0]} if state["{flag}"] else {ways[1]}', *ways)
                for branch in (if_set, otherwise):
                    self._flow(branch)
                    self._edge(_label(branch[-1]), after)
            case Fan(item, worker):
                send = f'Send({_label(worker)}, state | {{"{item}": each}})'
                self._route(before, f'[{send} for each in state["{item}s"]]', _label(worker))
                self._add_node(worker)
                self._edge(_label(worker), after)
            case Loop(counter, rounds, flow):
                first = _label(flow[0])
                self._edge(before, first)
                self._flow(flow)
                again = f'{first} if state["{counter}"] % {rounds} else {after}'
                self._route(_label(flow[-1]), again, first, after)

    def _add_node(self, block):
        if isinstance(block, Step):
            self._nodes.append(f"{self._name}.add_node({block.name})")
        elif isinstance(block, Subgraph):
            inner = _Graph(block.name, "State, output_schema=Result", block.flow)
            self._subgraphs += [*inner.lines, ""]
            self._nodes.append(f'{self._name}.add_node("{block.name}", {block.name}.compile())')

    def _edge(self, before, after):
        self._edges.append(f"{self._name}.add_edge({before}, {after})")

    def _route(self, before, choice, *ways):
        arguments = f"{before}, lambda state: {choice}, [{', '.join(ways)}]"
        self._edges.append(f"{self._name}.add_conditional_edges({arguments})")


def _label(node):
    return node if isinstance(node, str) else f'"{node.name}"'
