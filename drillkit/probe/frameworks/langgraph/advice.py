"""How a graph should store its work, and take it up again."""

from ...adapters import FrameworkAdvice, Usage

_PASS_NONE = "Pass None when the thread has a checkpoint, and the input when it has none: `{}`."
_CALL = "graph.invoke(None if saver.get_tuple(config) else INPUT, config)"
_ASYNC_CALL = "await graph.ainvoke(None if await saver.aget_tuple(config) else INPUT, config)"
_WITH_SEVERAL_INPUTS = (
    "Give each message or job an id, and keep the ids in the state. For one whose id is there, "
    "continue the thread with no input; pass any other to the graph. Do not go by whether the "
    "thread has a checkpoint, which would drop every later message."
)
_BY_DRILLKIT = (
    "drillkit starts and resumes the target's graph itself, so look for a graph that your code "
    "calls on its own, as when its module is imported. Move that call under "
    '`if __name__ == "__main__":`, or into a node.'
)
_NOT_AWAITED = "@task results, parallel siblings or answers to interrupts"


def advise(usage: Usage) -> FrameworkAdvice:
    return FrameworkAdvice(
        resume=_how_to_resume(usage),
        store_at_once=_how_to_store_at_once(usage),
        on_draining="Call `request_drain()` on the run's `RunControl`.",
        on_repeats="No durability mode closes this window.",
        mode=f"under durability `{usage.durability}`" if usage.durability else "",
        step="node",
    )


def _how_to_resume(usage: Usage) -> str:
    if usage.is_resumed_by_drillkit:
        return _BY_DRILLKIT
    if usage.takes_several_inputs:
        return _WITH_SEVERAL_INPUTS
    return _PASS_NONE.format(_ASYNC_CALL if usage.saves_asynchronously else _CALL)


def _how_to_store_at_once(usage: Usage) -> str:
    there = "so there build keys and requests from the input alone."
    if usage.durability == "sync":
        return f"Even durability `sync` does not wait for {_NOT_AWAITED}, {there}"
    first = 'Pass `durability="sync"`'
    if usage.is_resumed_by_drillkit:
        first += " where you run the graph, and set `durability: sync` under `target`"
    return f"{first}. That does not wait for {_NOT_AWAITED}, {there}"
