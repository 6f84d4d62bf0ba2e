"""Marks the steps of a pipeline that uses no framework. Outside a drill, a mark does nothing."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

__all__ = ["step"]

F = TypeVar("F", bound=Callable[..., Any])

# A drill's probe replaces this.
_as_a_task: Callable[[str], contextlib.AbstractContextManager[object]] = contextlib.nullcontext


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
        self._task = _as_a_task(self._name)
        self._task.__enter__()

    def __exit__(self, *failure: Any) -> None:
        self._task.__exit__(*failure)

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
