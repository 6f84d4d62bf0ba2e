"""Replaces functions of a framework, once all of them are seen to be where they were."""

import functools
import importlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ..core import Probe

_hooked_methods: set[Any] = set()


def install_hooks(probe: Probe, framework: str, hooks: Mapping[str, Any]) -> None:
    """A key reads `module:Class.function(parameters that the hook relies on)`.

    A hook takes the framework's function, and then its arguments.
    """
    found = {key: _find(key) for key in hooks}
    if moved := [key.partition(":")[2] for key, place in found.items() if not place]:
        probe.tell("problem", text=f"this version of {framework} has no {', '.join(moved)}")
        return
    for key, place in found.items():
        assert place
        setattr(*place, _hooked(getattr(*place), hooks[key]))


def hook_subclasses(base: type, hooks: Mapping[str, Any]) -> None:
    """Hooks these methods wherever a subclass defines them, also one that is yet to be made."""

    def hook_all(cls: type) -> None:
        hook_methods(cls, hooks)
        subclasses: list[type] = cls.__subclasses__()
        for each in subclasses:
            hook_all(each)

    def init_subclass(cls: type, /, **options: Any) -> None:
        super(base, cls).__init_subclass__(**options)  # type: ignore[arg-type]
        hook_methods(cls, hooks)

    hook_all(base)
    base.__init_subclass__ = classmethod(init_subclass)  # type: ignore[assignment]


def hook_methods(cls: type, hooks: Mapping[str, Any]) -> None:
    """Those that the class itself defines, once."""
    for name, hook in hooks.items():
        method = vars(cls).get(name)
        if inspect.iscoroutinefunction(method) and method not in _hooked_methods:
            setattr(cls, name, hooked := _hooked(method, hook))
            _hooked_methods.add(hooked)


def _find(key: str) -> tuple[Any, str] | None:
    module, _, rest = key.partition(":")
    path, _, parameters = rest.removesuffix(")").partition("(")
    *owners, name = path.split(".")
    try:
        owner = functools.reduce(getattr, owners, importlib.import_module(module))
        present = inspect.signature(getattr(owner, name)).parameters
    except (ImportError, AttributeError):
        return None
    return (owner, name) if set(parameters.replace(",", " ").split()) <= present.keys() else None


def _hooked(function: Any, hook: Callable[..., Any]) -> Any:
    def call(*args: Any, **options: Any) -> Any:
        return hook(function, *args, **options)

    async def acall(*args: Any, **options: Any) -> Any:
        return await hook(function, *args, **options)

    return functools.wraps(function)(acall if inspect.iscoroutinefunction(function) else call)
