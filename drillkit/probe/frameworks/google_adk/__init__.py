"""Google's Agent Development Kit."""

from ...adapters import Framework, FrameworkAdvice
from . import runs, sessions, tools

FRAMEWORK = Framework(
    runs.NAME,
    attach={
        "google.adk.runners": runs.attach,
        "google.adk.sessions.base_session_service": sessions.attach,
        "google.adk.tools.base_tool": tools.attach,
    },
    packages=("google.adk", "google"),
    checkpointers=("google.adk.sessions.",),
    bookkeeping_tables=(
        "sessions(app_name, user_id, state, create_time, update_time)",
        "events(app_name, user_id, session_id, invocation_id)",
        "app_states(app_name, state, update_time)",
        "user_states(app_name, user_id, state, update_time)",
        "adk_internal_metadata",
    ),
    has_turns=True,
    advice=FrameworkAdvice(
        resume="Give the `App` a `ResumabilityConfig(is_resumable=True)` and a session service "
        "that is on disk. If the session has events, call `run_async` with their `invocation_id` "
        "and no `new_message`; but not if the agent has given its final response.",
        asks="calls `request_confirmation()`",
        same_thread="Make `user_id` and `session_id` from the job, or store them before the run.",
        on_call_ids="`tool_context.function_call_id` is a key only in an invocation that is "
        "resumed by its `invocation_id`.",
    ),
)
