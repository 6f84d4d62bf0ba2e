"""How each kind of target should store its work, and take it up again."""

from drillkit.judge.explain.circumstances import Circumstances
from drillkit.records.history import GraphRun

_PASS_NONE = "Pass None when the thread has a checkpoint, and the input when it has none: `{}`."
_CALL = "graph.invoke(None if saver.get_tuple(config) else INPUT, config)"
_ASYNC_CALL = "await graph.ainvoke(None if await saver.aget_tuple(config) else INPUT, config)"
_BY_FRAMEWORK = {
    "AutoGen": "Save only while the team is stopped: give it `max_turns=1`, and store "
    "`save_state()` after each `run()`. Store beside it whether the job is done, since a finished "
    "team that is run again starts over.",
    "Agent Framework": "Resume with `run(checkpoint_id=...)` from `get_latest()`. After the last "
    "checkpoint that yields no output, so keep the result in the shared state and read it there.",
    "DBOS": "Start the workflow under `SetWorkflowID`, with an id that is made from the job.",
    "CrewAI": "`@persist` restores the state but runs every method again, and checkpoints are "
    "written in the background. Give each request a key made from the input alone, or have a "
    "method return at once when the state shows that it is done.",
    None: "Store each step's result once it has returned, and on a start skip only the steps "
    "whose result is stored.",
}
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


def how_to_resume(case: Circumstances) -> str:
    if case.is_resumed_by_drillkit:
        return _BY_DRILLKIT
    if case.is_langgraph and case.takes_several_inputs:
        return _WITH_SEVERAL_INPUTS
    if case.is_langgraph:
        return _PASS_NONE.format(_ASYNC_CALL if case.saves_asynchronously else _CALL)
    return _BY_FRAMEWORK.get(case.framework, _BY_FRAMEWORK[None])


def how_to_store_at_once(case: Circumstances, run: GraphRun | None) -> str:
    if not case.is_langgraph:
        return "Store a step's result before the next begins, or build keys from the input alone."
    there = "so there build keys and requests from the input alone."
    if run and run.durability == "sync":
        return f"Even durability `sync` does not wait for {_NOT_AWAITED}, {there}"
    first = 'Pass `durability="sync"`'
    if case.is_resumed_by_drillkit:
        first += " where you run the graph, and set `durability: sync` under `target`"
    return f"{first}. That does not wait for {_NOT_AWAITED}, {there}"
