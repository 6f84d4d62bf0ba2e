"""Marks the steps of a pipeline that uses no framework. Outside a drill, a mark does nothing."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar, cast, overload

__all__ = ["step"]

F = TypeVar("F", bound=Callable[..., Any])

# A drill's probe replaces this.
_as_a_task: Callable[[str], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
# Not on the mark, which several threads may be in at once.
_entered: ContextVar[tuple[Any, ...]] = ContextVar("drillkit_marks", default=())


@overload
def step(name: F) -> F: ...
@overload
def step(name: str) -> "_Step": ...
def step(name: F | str) -> "F | _Step":
    """Use it as `@step`, `@step("name")` or `with step("name"):`."""
    return _Step(name) if isinstance(name, str) else _Step(name.__name__)(name)


class _Step:
    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        (task := _as_a_task(self._name)).__enter__()
        _entered.set((*_entered.get(), task))

    def __exit__(self, *failure: Any) -> None:
        *outer, task = _entered.get()
        _entered.set(tuple(outer))
        task.__exit__(*failure)

    def __call__(self, function: F) -> F:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{self._name} is a generator; mark the loop over it with `with step`")

        def call(*args: Any, **options: Any) -> Any:
            with _as_a_task(self._name):
                return function(*args, **options)

        async def acall(*args: Any, **options: Any) -> Any:
            with _as_a_task(self._name):
                return await function(*args, **options)

        is_async = inspect.iscoroutinefunction(function)
        return cast(F, functools.wraps(function)(acall if is_async else call))
