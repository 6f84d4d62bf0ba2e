"""The nodes and edges that a graph has, whether or not a run comes to them."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

END = "__end__"

_ends: WeakKeyDictionary[Any, list[str]] = WeakKeyDictionary()
"""Where a router or a Command may lead from each compiled node, as far as its builder was told."""


def watch_compiling(builder_class: Any) -> None:
    compile_graph = builder_class.compile

    @functools.wraps(compile_graph)
    def compile_and_note(builder: Any, /, *args: Any, **options: Any) -> Any:
        graph = compile_graph(builder, *args, **options)
        goes_on_anyway = {source for source, _ in builder.edges}
        for name, spec in builder.nodes.items():
            routers = builder.branches.get(name, {}).values()
            ends = [
                *(spec.ends or ()),
                *(x for each in routers for x in (each.ends or {}).values()),
            ]
            _ends[graph.nodes[name]] = [x for x in ends if x != END or name not in goes_on_anyway]
        return graph

    builder_class.compile = compile_and_note


def layout(nodes: Mapping[str, Any]) -> dict[str, Any]:
    """With those of its subgraphs."""
    own = list(_with_subgraphs(nodes, set()))
    edges = [(name, end) for name, node in own for end in _ends.get(node, ())]
    return {"nodes": list(dict.fromkeys(name for name, _ in own)), "edges": sorted(set(edges))}


def led_to(task: Any) -> list[str]:
    """The nodes that a task which has returned set off."""
    names = set()
    for channel, value in task.writes:
        if channel == "__pregel_tasks":
            names.add(str(getattr(value, "node", "")))
        elif channel.startswith(("branch:", "join:")):
            names.add(channel.rpartition(":")[2])
    return sorted(names) or [END]


def _with_subgraphs(nodes: Mapping[str, Any], seen: set[int]) -> Iterator[tuple[str, Any]]:
    for name, node in nodes.items():
        if not name.startswith("__") and id(node) not in seen:
            seen.add(id(node))
            yield name, node
            for graph in getattr(node, "subgraphs", None) or ():
                yield from _with_subgraphs(getattr(graph, "nodes", {}), seen)
