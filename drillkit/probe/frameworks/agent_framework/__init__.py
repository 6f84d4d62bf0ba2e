"""Microsoft Agent Framework: its graphs of executors, and its `@workflow` functions."""

from ...adapters import Framework, FrameworkAdvice
from . import functions, workflows

FRAMEWORK = Framework(
    functions.NAME,
    attach={"agent_framework": workflows.attach},
    packages=("agent_framework",),
    telemetry_off={"AGENT_FRAMEWORK_USER_AGENT_DISABLED": "true"},
    checkpointers=("agent_framework._workflows._checkpoint",),
    advice=FrameworkAdvice(
        resume="Resume with `run(checkpoint_id=...)` from `get_latest()`. After the last "
        "checkpoint that yields no output, so keep the result in the shared state and read it "
        "there. An executor's own attributes, such as a loop's count, come back only through "
        "`on_checkpoint_save` and `on_checkpoint_restore`."
    ),
)
