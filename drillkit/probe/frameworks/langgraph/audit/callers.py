"""Watches the state that a graph hands to its caller: results, snapshots and streamed chunks."""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from .watched import is_plumbing

_DEPTH = 4
_STREAM_PART = {"type", "ns", "data"}


class Callers:
    def __init__(
        self,
        pregel: Any,
        fields: set[str],
        watch: Callable[[dict[str, Any]], Any],
        streaming: Callable[[Any], None],
    ) -> None:
        """`watch` makes the stand-in for a state. `streaming` gets each graph that is streamed."""
        self._fields, self._watch, self._streaming = fields, watch, streaming
        for name in ("invoke", "get_state"):
            setattr(pregel, name, self._returning(getattr(pregel, name)))
            setattr(pregel, f"a{name}", self._areturning(getattr(pregel, f"a{name}")))
        for name in ("stream", "get_state_history"):
            setattr(pregel, name, self._yielding(getattr(pregel, name), self._each))
            setattr(pregel, f"a{name}", self._yielding(getattr(pregel, f"a{name}"), self._aeach))

    def _handed_out(self, result: Any, depth: int = _DEPTH) -> Any:
        """Each stream mode and version packs the state in its own way."""
        kind, inner = type(result), functools.partial(self._handed_out, depth=depth - 1)
        if not depth:
            return result
        if kind.__name__ == "StateSnapshot":
            return result._replace(values=inner(result.values))
        if kind.__name__ == "GraphOutput":
            return dataclasses.replace(result, value=inner(result.value))
        if kind in (list, tuple):
            return kind(map(inner, result))
        if kind is not dict and not kind.__name__.startswith("Addable"):
            return result
        if result.keys() >= _STREAM_PART or self._fields.isdisjoint(result):
            return kind({key: inner(each) for key, each in result.items()})
        return self._watch(result)

    def _returning(self, method: Any) -> Any:
        return functools.wraps(method)(lambda *args, **kw: self._handed_out(method(*args, **kw)))

    def _areturning(self, method: Any) -> Any:
        @functools.wraps(method)
        async def call(*args: Any, **options: Any) -> Any:
            return self._handed_out(await method(*args, **options))

        return call

    def _yielding(self, method: Any, each: Callable[[Any], Any]) -> Any:
        @functools.wraps(method)
        def call(graph: Any, *args: Any, **options: Any) -> Any:
            chunks = method(graph, *args, **options)
            if is_plumbing(sys._getframe(1)):
                return chunks
            self._streaming(graph)
            return each(chunks)

        return call

    def _each(self, chunks: Any) -> Iterator[Any]:
        with contextlib.closing(chunks):
            yield from map(self._handed_out, chunks)

    async def _aeach(self, chunks: Any) -> AsyncIterator[Any]:
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                yield self._handed_out(chunk)
