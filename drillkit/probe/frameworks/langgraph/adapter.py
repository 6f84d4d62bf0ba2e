"""Hooks into LangGraph's loop, task runner and executors.

These are private, but callbacks see neither saves nor interrupts. Hooking the loop rather
than checkpointer classes covers every checkpointer, however it was made.
"""

import contextlib
import functools
import itertools
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from ...core import Probe, Task, current_task
from .layout import watch_compiling
from .run import Registry, Run, added_at, describe_state
from .saves import AsyncSaves, ThreadSaves, intercept

_HOOKED = {
    "loop": ("SyncPregelLoop", "AsyncPregelLoop"),
    "runner": ("run_with_retry", "arun_with_retry"),
    "executor": ("BackgroundExecutor", "AsyncBackgroundExecutor"),
}


def attach(probe: Probe, pregel: ModuleType) -> None:
    # These modules gained their underscore in LangGraph 0.6.
    modules: dict[str, Any] = {
        name: sys.modules.get(f"langgraph.pregel._{name}")
        or sys.modules.get(f"langgraph.pregel.{name}")
        for name in _HOOKED
    }
    moved = [
        f"{name}.{function}"
        for name, functions in _HOOKED.items()
        for function in functions
        if not hasattr(modules[name], function)
    ]
    if moved:
        probe.tell("problem", text=f"this version of LangGraph has no {', '.join(moved)}")
        return
    registry = Registry(probe)
    intercept(modules["executor"].BackgroundExecutor)
    intercept(modules["executor"].AsyncBackgroundExecutor)
    _hook_sync_loop(registry, modules["loop"].SyncPregelLoop)
    _hook_async_loop(registry, modules["loop"].AsyncPregelLoop)
    _hook_runner(registry, modules["runner"])
    _hook_state_updates(probe, pregel.Pregel)
    _hook_streams(probe, sys.modules[pregel.Pregel.__module__])


def _hook_sync_loop(registry: Registry, loop_class: Any) -> None:
    enter, leave = loop_class.__enter__, loop_class.__exit__

    def __enter__(loop: Any) -> Any:
        run = loop._drillkit_run = Run(registry, loop, ThreadSaves(registry.probe))
        with run.entering():
            return enter(loop)

    def __exit__(loop: Any, *failure: Any) -> Any:
        loop._drillkit_run.leaving()
        suppress = leave(loop, *failure)
        loop._drillkit_run.saves.finish()
        loop._drillkit_run.exited(failure[1])
        return suppress

    loop_class.__enter__, loop_class.__exit__ = __enter__, __exit__


def _hook_async_loop(registry: Registry, loop_class: Any) -> None:
    enter, leave = loop_class.__aenter__, loop_class.__aexit__

    async def __aenter__(loop: Any) -> Any:
        run = loop._drillkit_run = Run(registry, loop, AsyncSaves(registry.probe))
        with run.entering():
            return await enter(loop)

    async def __aexit__(loop: Any, *failure: Any) -> Any:
        loop._drillkit_run.leaving()
        suppress = await leave(loop, *failure)
        await loop._drillkit_run.saves.finish()
        loop._drillkit_run.exited(failure[1])
        return suppress

    loop_class.__aenter__, loop_class.__aexit__ = __aenter__, __aexit__


def _hook_runner(registry: Registry, runner: Any) -> None:
    probe = registry.probe
    run_task, arun_task = runner.run_with_retry, runner.arun_with_retry

    @contextlib.contextmanager
    def running(run: Run, task: Any) -> Iterator[Task]:
        begun = run.begin(task)
        probe.reach("before", begun.name)
        outer = current_task.get()
        current_task.set(begun)
        error = None
        try:
            yield begun
        except BaseException as raised:
            error = raised
            raise
        finally:
            current_task.set(outer)
            if run.end(task, begun, error):
                probe.reach("returned", begun.name)

    @functools.wraps(run_task)
    def run_with_retry(task: Any, *args: Any, **options: Any) -> Any:
        run = registry.run_of(task)
        with running(run, task) if run else _unwatched(probe, task):
            return run_task(task, *args, **options)

    @functools.wraps(arun_task)
    async def arun_with_retry(task: Any, *args: Any, **options: Any) -> Any:
        run = registry.run_of(task)
        await _settle(run)
        with running(run, task) if run else _unwatched(probe, task) as begun:
            result = await arun_task(task, *args, **options)
            if begun and probe.is_aim("returned", begun.name):
                await _settle(run)
            return result

    runner.run_with_retry, runner.arun_with_retry = run_with_retry, arun_with_retry


async def _settle(run: Run | None) -> None:
    while run:
        if isinstance(run.saves, AsyncSaves):
            await run.saves.settle()
        run = run.outer


def _unwatched(probe: Probe, task: Any) -> contextlib.nullcontext[None]:
    probe.tell("problem", text=f"the task {task.name} belongs to no graph that the probe saw start")
    return contextlib.nullcontext()


def attach_to_builders(probe: Probe, module: Any) -> None:
    watch_compiling(module.StateGraph)
    add_node = module.StateGraph.add_node

    @functools.wraps(add_node)
    def add_and_note(builder: Any, /, *args: Any, **options: Any) -> Any:
        before = len(builder.nodes)
        result = add_node(builder, *args, **options)
        for name in itertools.islice(reversed(builder.nodes), len(builder.nodes) - before):
            added_at[name, id(builder.nodes[name].runnable)] = probe.sources.stack()[:1]
        return result

    module.StateGraph.add_node = add_and_note


def _hook_streams(probe: Probe, module: Any) -> None:
    """A stream's last chunks come after its loop has ended, and still belong to the run."""
    if not (output := getattr(module, "_output", None)):  # Early versions have it as a closure.
        return

    @functools.wraps(output)
    def output_and_tell(*args: Any, **options: Any) -> Iterator[Any]:
        for chunk in output(*args, **options):
            yield chunk
            if not probe.graphs_running:
                probe.tell_printed(in_a_run=True)

    module._output = output_and_tell


def _hook_state_updates(probe: Probe, graph_class: Any) -> None:
    """`update_state` stores a checkpoint outside any run."""
    update, aupdate = graph_class.bulk_update_state, graph_class.abulk_update_state

    def is_root(graph: Any, config: Any) -> bool:
        return hasattr(graph.checkpointer, "put") and not config["configurable"].get(
            "checkpoint_ns"
        )

    def record(graph: Any, config: Any, values: Any) -> None:
        keys = graph.stream_channels_asis
        fields = {keys: values} if isinstance(keys, str) else values
        describe = functools.partial(describe_state, fields, graph.channels, graph.checkpointer)
        probe.state_stored(str(config["configurable"]["thread_id"]), describe)
        probe.tell_states()

    @functools.wraps(update)
    def bulk_update_state(graph: Any, *args: Any, **options: Any) -> Any:
        probe.step("state")
        config = update(graph, *args, **options)
        if is_root(graph, config):
            record(graph, config, graph.get_state(config).values)
        return config

    @functools.wraps(aupdate)
    async def abulk_update_state(graph: Any, *args: Any, **options: Any) -> Any:
        probe.step("state")
        config = await aupdate(graph, *args, **options)
        if is_root(graph, config):
            record(graph, config, (await graph.aget_state(config)).values)
        return config

    graph_class.bulk_update_state = bulk_update_state
    graph_class.abulk_update_state = abulk_update_state
