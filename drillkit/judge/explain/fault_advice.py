"""Why each fault does damage that a plain kill does not, and how to fix it."""

from drillkit.judge.explain.causes import Advice
from drillkit.records.faults import Fault

_ONE_WINS = (
    "Let the service decide which life wins: send an idempotency key that names the job, or make "
    "the write conditional on a version or a fencing token."
)

FAULT_ADVICE = {
    Fault.SIGTERM: Advice(
        "The program acts on SIGTERM, and its shutdown leaves something that a sudden death does "
        "not: work marked as done or undone, or a request sent on the way out.",
        "On SIGTERM only stop taking new steps, and leave the job as a kill would.{on_draining}",
    ),
    Fault.ZOMBIE: Advice(
        "The first life was only stalled. It woke after another had taken the job over, and went "
        "on from what it had checked before. A lease or a check before the write does not stop it.",
        _ONE_WINS,
    ),
    Fault.TWINS: Advice(
        "Two lives read the same checkpoint, as when a job or an approval is delivered twice, and "
        "each went on as if it were alone.",
        f"{_ONE_WINS} Or take a lock on the job before reading its checkpoint.",
    ),
    Fault.LOST_REPLY: Advice(
        "The request was applied, but its connection dropped before the reply. The program took "
        "that to mean that it was not applied.",
        "Take a dropped connection for an unknown outcome. Retry {same_request}, or ask the "
        "service what became of the request. {on_failing}",
    ),
    Fault.NEW_HOST: Advice(
        "The resume needed a file that stayed on the old host.",
        "Keep what a later step needs in the state, or beside the checkpoints. If this path does "
        "outlive a host, list it under `faults.new-host.survives`.",
    ),
    Fault.POSTGRES_RESTART: Advice(
        "Postgres went away under the program. Its connections broke, and a commit in flight was "
        "applied but not answered. The program went on without the write, or made it again.",
        "Let the error end the process, or reconnect and retry. Give each row a unique key, and "
        "insert it with ON CONFLICT DO NOTHING.",
    ),
}
"""A kill at a random moment is a plain kill, and has the advice of its cause."""
