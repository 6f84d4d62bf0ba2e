"""From `pipeline.py:builder` to a compiled graph."""

import contextlib
import importlib
import inspect
import sys
from pathlib import Path
from typing import Any


def find(source: str) -> Any:
    """Outside any event loop, since a module may run one of its own."""
    where, _, name = source.rpartition(":")
    module = _import_file(Path(where)) if where.endswith(".py") else importlib.import_module(where)
    if not hasattr(module, name):
        graphs = ", ".join(key for key, value in vars(module).items() if _is_graph(value))
        sys.exit(f"{where} has no {name}. Its graphs: {graphs or 'none'}.")
    return getattr(module, name)


async def as_graph(found: Any, config: dict[str, Any], stack: contextlib.AsyncExitStack) -> Any:
    if callable(found) and not _is_graph(found):
        found = await _call_factory(found, config, stack)
    if not _is_graph(found):
        sys.exit(f"target.graph is a {type(found).__name__}, not a graph or a maker of one.")
    return found if hasattr(found, "checkpointer") else found.compile()


def _is_graph(value: object) -> bool:
    return any(cls.__name__ in ("Pregel", "StateGraph") for cls in type(value).__mro__)


def _import_file(file: Path) -> Any:
    """As a member of its package, if it has one, so that it is imported only once."""
    file = file.absolute()
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    sys.path.insert(0, str(root))
    parts = file.relative_to(root).with_suffix("").parts
    return importlib.import_module(".".join(parts).removesuffix(".__init__"))


async def _call_factory(factory: Any, config: object, stack: contextlib.AsyncExitStack) -> Any:
    parameters = inspect.signature(factory).parameters.values()
    needs_config = any(x.default is x.empty and x.kind < x.VAR_POSITIONAL for x in parameters)
    made = factory(config) if needs_config else factory()
    if inspect.isawaitable(made):
        return await made
    if hasattr(made, "__aenter__"):
        return await stack.enter_async_context(made)
    return stack.enter_context(made) if hasattr(made, "__enter__") else made
