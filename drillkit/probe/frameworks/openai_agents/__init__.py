"""The OpenAI Agents SDK."""

from ...adapters import Framework, FrameworkAdvice
from . import runs

FRAMEWORK = Framework(
    runs.NAME,
    attach={"agents.run": runs.attach},
    packages=("agents",),
    telemetry_off={"OPENAI_AGENTS_DISABLE_TRACING": "true"},
    checkpointers=("agents.memory.", "agents.extensions.memory."),
    checkpoint_texts=("no_active_agent_run",),  # A field of RunState, which the program stores.
    bookkeeping_tables=(
        "agent_messages(session_id, message_data)",
        "agent_sessions(session_id, created_at, updated_at)",
    ),
    has_turns=True,
    advice=FrameworkAdvice(
        resume="Give `Runner.run` a session that is on disk, with an id that is made from the job. "
        "If the session has items, pass `[]` as the input, and if its last is the assistant's "
        "message, do not run at all. Start with the agent of its last hand-off, which a session "
        "does not bring back. A run that waits for approval goes on from its `RunState`.",
        same_thread="Make the session's id from the job, or store it before the run.",
        on_call_ids="A session stores a tool call only with its result, so the model is asked "
        "again, and `tool_call_id` is no key.",
        on_failing="An error in a function tool goes to the model, unless the tool has "
        "`failure_error_function=None`.",
    ),
)
