"""Each known cause of damage: why it happens, and how to fix it. advice.py fills the gaps."""

from enum import StrEnum

from drillkit.records.advice import STABLE, Advice


class Cause(StrEnum):
    NO_KEY = "no-key"
    KEY_CHANGED = "key-changed"
    KEY_IGNORED = "key-ignored"
    KEY_CONFLICT = "key-conflict"
    MAIL_IN_FLIGHT = "mail-in-flight"
    TOOL_IN_FLIGHT = "tool-in-flight"
    BEFORE_INTERRUPT = "before-interrupt"
    OUTSIDE_GRAPH = "outside-graph"
    UNSAVED_WORK = "unsaved-work"
    ONLY_AFTER_KILL = "only-after-kill"
    INPUT_AGAIN = "input-again"
    NEW_THREAD = "new-thread"
    STORE_LOST = "store-lost"
    NO_CHECKPOINTER = "no-checkpointer"
    EMPTY_THREAD = "empty-thread"
    JOB_LOST = "job-lost"
    NEVER_ENQUEUED = "never-enqueued"
    ACKED_EARLY = "acked-early"
    NOT_RETRIED = "not-retried"
    NEVER_CLAIMED = "never-claimed"
    LOST_IN_TAKING = "lost-in-taking"
    OUT_OF_TIME = "out-of-time"
    STARTED_AGAIN = "started-again"
    NONDETERMINISTIC = "nondeterministic"
    STOPPED_EARLY = "stopped-early"
    RAN_AGAIN = "ran-again"
    RAN_NOTHING = "ran-nothing"
    SKIPPED = "skipped"
    FILE_REWRITTEN = "file-rewritten"
    FILE_EMPTIED = "file-emptied"
    ROW_REWRITTEN = "row-rewritten"
    STORE_REWRITTEN = "store-rewritten"
    VALUE_REWRITTEN = "value-rewritten"
    WRONG_BETWEEN_STEPS = "wrong-between-steps"
    OTHER_ORDER = "other-order"
    OWN_CHECK = "own-check"
    RETRY_FAILED = "retry-failed"
    NOT_REPEATABLE = "not-repeatable"
    ERROR = "error"
    STUCK = "stuck"
    RUNAWAY = "runaway"
    ASKED_AGAIN = "asked-again"
    PROVIDER_REFUSED = "provider-refused"
    REDECIDED = "redecided"
    MIXED_STATE = "mixed-state"
    OLD_STATE = "old-state"
    HALF_MIGRATED = "half-migrated"
    NEEDS_REVIEW = "needs-review"


OF_A_LOST_JOB = (
    Cause.NEVER_ENQUEUED,
    Cause.ACKED_EARLY,
    Cause.NOT_RETRIED,
    Cause.NEVER_CLAIMED,
    Cause.LOST_IN_TAKING,
    Cause.OUT_OF_TIME,
)

OF_THE_WHOLE_RUN = frozenset(
    {
        *OF_A_LOST_JOB,
        Cause.STARTED_AGAIN,
        Cause.NONDETERMINISTIC,
        Cause.INPUT_AGAIN,
        Cause.NEW_THREAD,
        Cause.STORE_LOST,
        Cause.NO_CHECKPOINTER,
        Cause.EMPTY_THREAD,
        Cause.JOB_LOST,
        Cause.STOPPED_EARLY,
        Cause.RAN_AGAIN,
        Cause.RAN_NOTHING,
        Cause.UNSAVED_WORK,
    }
)
"""Causes with one fix, whichever nodes they damage."""

SEEN_AS_DIFFERENCES = frozenset(
    {
        Cause.NOT_REPEATABLE,
        Cause.ONLY_AFTER_KILL,
        Cause.RETRY_FAILED,
        Cause.SKIPPED,
        Cause.FILE_REWRITTEN,
        Cause.ROW_REWRITTEN,
        Cause.STORE_REWRITTEN,
        Cause.VALUE_REWRITTEN,
        Cause.WRONG_BETWEEN_STEPS,
        Cause.OTHER_ORDER,
        Cause.MIXED_STATE,
    }
)
"""Causes that are inferred from a difference alone, with nothing else to tie it to the kill."""


ADVICE = {
    Cause.NO_KEY: Advice(
        "The request was applied, but the process died before the result of {node} was stored. "
        "The resume ran {node} again, and the request carries no idempotency key.",
        f"Send an idempotency key, {STABLE}.{{nor_durability}}",
    ),
    Cause.KEY_CHANGED: Advice(
        "The request was applied, but the process died before the result of {node} was stored. "
        "The resume sent it again under another idempotency key.",
        f"Use a key {STABLE}: not from a new uuid, the clock, the order of a set, or a "
        "file that recovery changes.",
    ),
    Cause.KEY_IGNORED: Advice(
        "The resume repeated the request under the same idempotency key, but the scenario does "
        "not say that this service honours keys.",
        "If the real service honours them, set `idempotency: stripe` or `ietf` on it. If not, "
        "ask it whether the first request was applied before sending another.",
    ),
    Cause.KEY_CONFLICT: Advice(
        "The resume sent a request again under the same idempotency key but with other content, "
        "and the service refused it.",
        f"Make the whole request repeatable: its body too must be {STABLE}.",
    ),
    Cause.MAIL_IN_FLIGHT: Advice(
        "The mail was accepted, but the process died before the result of {node} was stored. "
        "The resume ran {node} again, and SMTP cannot tell a repeat.",
        "Send through an API that takes an idempotency key. Or choose the lesser harm: record "
        "the intent before sending and declare `delivery: at-most-once`, or accept repeats and "
        "declare `delivery: at-least-once`.",
    ),
    Cause.TOOL_IN_FLIGHT: Advice(
        "The tool had done its work, but the process died before the result of {node} was stored. "
        "The resume ran {node} again, and with it the tool.",
        "Let the tool tell a repeat, by a key such as the id of its tool call, and mark it "
        "`idempotent` under `tools`. If it changes nothing, mark it `read-only`.{on_call_ids}",
    ),
    Cause.BEFORE_INTERRUPT: Advice(
        "{node} does this before it {asks}, and a node runs from its first line each "
        "time that it is entered: for the question, for the answer, and again after a kill.",
        "Move it into a node of its own, and {make_safe}.",
    ),
    Cause.OUTSIDE_GRAPH: Advice(
        "The program does this outside any {step}, so no checkpoint records that it was done and "
        "every start does it again.",
        "Move it into a {step}, and {make_safe}.",
    ),
    Cause.UNSAVED_WORK: Advice(
        "Work that had finished was done again. The run went on{under_durability} "
        "before that work was stored, so the resume knew nothing of it.",
        "{store_at_once}",
    ),
    Cause.ONLY_AFTER_KILL: Advice(
        "The resumed run took a path that an uninterrupted run does not take.",
        "Check what {node} decides on: after a kill it sees only the checkpoint and the files "
        "that the dead process left. If this is meant, list it under `compare.ignore`.",
    ),
    Cause.INPUT_AGAIN: Advice(
        "The run restarted instead of resuming. The program passed its input again, so the "
        "{begins_again}, on top of the stored state.",
        "{resume}",
    ),
    Cause.NEW_THREAD: Advice(
        "The run restarted instead of resuming. The program used a new thread id, so it never "
        "found its checkpoint.",
        "{same_thread}",
    ),
    Cause.STORE_LOST: Advice(
        "The run restarted instead of resuming. {saver} had stored checkpoints, but the next "
        "process found none: they were in memory, in a temporary file, or in a path that does "
        "not survive.",
        "Use a checkpointer whose storage outlives the process, such as SqliteSaver on a kept "
        "file or PostgresSaver.",
    ),
    Cause.NO_CHECKPOINTER: Advice(
        "The run restarted instead of resuming, because the graph has no checkpointer.",
        "Compile the graph with a durable checkpointer. {resume}",
    ),
    Cause.EMPTY_THREAD: Advice(
        "The process died before its first checkpoint was stored, and the resume passed None to "
        "a thread that does not exist.",
        "Start afresh when there is no checkpoint. {resume}",
    ),
    Cause.JOB_LOST: Advice(
        "The server came back, but it never took the job up again. Either it had accepted the job "
        "while that was only in its memory, or nothing takes up a run that is half done.",
        "Store a job before answering that it is accepted, and resume stored jobs at start-up or "
        "on request. Name such a request under `server.recover`. {resume}",
    ),
    Cause.NEVER_ENQUEUED: Advice(
        "The process died before it had handed the job to the queue, and nothing handed it in "
        "later. A record that it had stored may have made a repeated request look done.",
        "Store the job in the same transaction as that record, and let a relay hand stored jobs "
        "in. Or hand it in for a repeated request too. It may then run twice, so {make_safe}.",
    ),
    Cause.ACKED_EARLY: Advice(
        "The job had left its queue for good before its work was done.",
        "Acknowledge a job last. It may then run twice, so {make_safe}.",
    ),
    Cause.NOT_RETRIED: Advice(
        "The queue took the job that was cut short for failed, and gave it no other try.",
        "Allow it a retry. It may then run twice, so {make_safe}.",
    ),
    Cause.NEVER_CLAIMED: Advice(
        "The job stayed with the consumer that had died, and no other took it over.",
        "Have consumers take over abandoned jobs. One may then run twice, so {make_safe}.",
    ),
    Cause.LOST_IN_TAKING: Advice(
        "The worker died after the job had left its queue, and before it was recorded as taken.",
        "Keep a record of each job until it begins, and send those that are left again.",
    ),
    Cause.OUT_OF_TIME: Advice(
        "Temporal notices a dead worker only when an attempt's `start_to_close_timeout` or "
        "`heartbeat_timeout` runs out. By then a timeout that allows no retry had passed too: the "
        "activity's `schedule_to_close_timeout` or `schedule_to_start_timeout`, or the workflow's.",
        "Give the activity a `start_to_close_timeout` well below those, or a `heartbeat_timeout` "
        "and calls of `activity.heartbeat()`. It may then run twice, so {make_safe}.",
    ),
    Cause.STARTED_AGAIN: Advice(
        "The restarted process started its workflow again. Temporal refuses an id while its "
        "workflow runs, and begins another run if that has ended or if the id is new.",
        "Make the id from the job, and pass `id_conflict_policy=USE_EXISTING` and "
        "`id_reuse_policy=REJECT_DUPLICATE`; on WorkflowAlreadyStartedError, take the result from "
        "`get_workflow_handle(id)`. To drill only a script's worker, set `rejoin: true` on the "
        "service.",
    ),
    Cause.NONDETERMINISTIC: Advice(
        "A worker that takes a workflow over replays its history, and the workflow's code then "
        "issued other commands than the history has. Its task fails for as long as that code runs.",
        'Put a change behind `if workflow.patched("name"):` and keep the old path beside it, or '
        "pin running workflows to their build with Worker Versioning. If the code is the same, it "
        "depends on something outside the history, such as a variable or a global: read that in "
        "an activity.",
    ),
    Cause.STOPPED_EARLY: Advice(
        "The resume ran no node although the run was not complete, or did not report the result "
        "of a run that was. An empty `get_state().next` does not mean finished: it is also "
        "empty when a step's writes are stored and its checkpoint is not.",
        "Always call the graph; on a finished thread that only returns the result. {resume}",
    ),
    Cause.RAN_AGAIN: Advice(
        "The resume ran steps again that had finished well before the kill.", "{resume}"
    ),
    Cause.RAN_NOTHING: Advice(
        "The resume ran no step, and exited as if all were well. Either work was left, or the "
        "result of a finished run was not reported again.",
        "{resume}",
    ),
    Cause.SKIPPED: Advice(
        "The resume took this as done although it was never applied. A mark that is set before "
        "the work, such as a flag or a file, outlives a kill between the two.",
        "Do the work first and mark it afterwards. Since it may then be done twice, {make_safe}. "
        "If losing it is acceptable, declare `delivery: at-most-once`.",
    ),
    Cause.FILE_REWRITTEN: Advice(
        "The resume wrote again what the dead process had already written, and the second write "
        "added to the first instead of replacing it.",
        "Write the whole file from the state, under a fixed name, and rename it into place. If "
        "repeated lines are acceptable, declare `delivery: at-least-once`.",
    ),
    Cause.RETRY_FAILED: Advice(
        "The process died before the result of {node} was stored, so {node} ran again. That "
        "attempt raised, most likely at what the first had left, such as its row. The work then "
        "went on as if {node} had failed.",
        f"Have {{node}} mark what it writes with an id {STABLE}. When it finds its own mark, let "
        "it return the same result as the first time.",
    ),
    Cause.FILE_EMPTIED: Advice(
        "Opening a file for writing empties it at once. The process died before it had written "
        "the new content, so the resume found neither the old nor the new.",
        "Write to a temporary file in the same folder, and move that into place with `os.replace`.",
    ),
    Cause.ROW_REWRITTEN: Advice(
        "The transaction was committed, but the process died before the result of {node} was "
        "stored. The resume ran {node} again, and wrote on top of what was there.",
        f"Insert a row under a unique key {STABLE}, with ON CONFLICT DO NOTHING. Make any "
        "other change in the same transaction, and only if that row was new.",
    ),
    Cause.STORE_REWRITTEN: Advice(
        "A put to the Store takes effect at once, and the process died before the result of "
        "{node} was stored. The resume ran {node} again, on top of that put.",
        f"Put under a key {STABLE}. To update an item from its old value, work out the new "
        "value in one node and put it in the next.",
    ),
    Cause.VALUE_REWRITTEN: Advice(
        "A write to Redis takes effect at once, and the process died before the result of {node} "
        "was stored. The resume ran {node} again, and wrote on top of what was there.",
        "Have each attempt replace what an earlier one left: delete the list or stream first, or "
        "SET the whole value. To count or append once, do it in one script with an SADD of an id "
        f"{STABLE}, and only if that was new.",
    ),
    Cause.WRONG_BETWEEN_STEPS: Advice(
        "After the resume, {node} finished and left a row or a file with other content than in an "
        "uninterrupted run. A later step overwrote it, but whoever read it in between got that.",
        "Store the new value in the state in one {step}, and write it in the next. Do not work "
        "it out from what the row or the file holds, or from a value that is kept only in memory.",
    ),
    Cause.OTHER_ORDER: Advice(
        "After the resume, {node} made its writes in another order. The order may come from a set, "
        "which each process walks differently, or from keys that were stored sorted.",
        "Keep the plan in the state as a list, and write in the order of that list.",
    ),
    Cause.OWN_CHECK: Advice(
        "This check of the scenario's holds for every run with no kill.",
        "The replay's report shows the effects and the outcome that the check was given.",
    ),
    Cause.NOT_REPEATABLE: Advice(
        "The resumed run worked from other values than the uninterrupted one. Either a {step} "
        "that ran again made new ones (a uuid, a counter), or a value did not come back from "
        "the checkpoint: it lived in memory, or changed type, as a tuple or a Counter does.",
        "Make each such value in a {step} of its own, keep it in the state as plain JSON types, "
        "and let later {step}s read it only from there.",
    ),
    Cause.ERROR: Advice(
        "The resume met something that an uninterrupted run never sees: a file that the dead "
        "process left, a value that lived only in its memory, or one that changed type in the "
        "checkpoint.",
        "Let {node} start from what a kill can leave behind. The replay shows the traceback.",
    ),
    Cause.STUCK: Advice(
        "The resume waited for something that the dead process can no longer give, such as a "
        "lock or a lease that it held.",
        "Use a lock that ends with its process (flock) or that expires, or let a run take over "
        "its own lock. If the resume is only slow, raise `target.timeout`.",
    ),
    Cause.RUNAWAY: Advice(
        "The resume did twice the work that drillkit allows a whole run, so it seems to loop for "
        "ever. What ends its loop may have died with the process.",
        "Keep what the loop tests in stored state, and give polls and retries a bound.",
    ),
    Cause.ASKED_AGAIN: Advice(
        "The request was applied, but the process died before the result of {node} was stored. "
        "The resume asked the model again, and sent the request under another idempotency key. A "
        "model that is asked again may answer otherwise, and always gives a tool call a new id.",
        f"{{on_asking_again}} a key {STABLE}.{{on_call_ids}}",
    ),
    Cause.PROVIDER_REFUSED: Advice(
        "The model's provider rejects the thread as it was stored, and will do so on every retry.",
        "Before the first model call of a resume, repair the messages (give each tool call a "
        "result, drop another provider's thinking, trim to the context), or start a new thread.",
    ),
    Cause.REDECIDED: Advice(
        "The old side had acted on its decision, but the process died before {node} was stored. "
        "The new side ran {node} again, and its request had other content or another key.",
        "Store the decision in one {step} and act on it in the next, with a key that names the "
        "job and not the answer. The new side then only repeats what was already decided.",
    ),
    Cause.MIXED_STATE: Advice(
        "The new side carried on from what the old side had stored, and took it to mean "
        "something else. Each side gets the job right alone, so no test of either shows this.",
        "Store what was decided in explicit fields (amounts with their units, notes by id), not "
        "in one model's own words. Or have runs restart at this boundary, and declare it under "
        "`swap.unsafe`.",
    ),
    Cause.OLD_STATE: Advice(
        "The new side cannot carry on from what the old side stored, although each side finishes "
        "a run of its own.",
        "Migrate the state before resuming. Or decline such runs, and say how under "
        "`swap.refusal`. The replay shows the traceback.",
    ),
    Cause.HALF_MIGRATED: Advice(
        "The new side takes over correctly when it is left alone. Killed part of the way through "
        "taking over, it leaves a mix of old and new that its next start does not put right.",
        "Make each step safe to repeat, and mark the migration as done only after the last. Or "
        "build the new copy aside, and switch to it with one rename or transaction.",
    ),
    Cause.NEEDS_REVIEW: Advice(
        "Each decision is one that a side makes alone, or only the wording differs. But they are "
        "not all the old side's, and the scenario sets `swap.strict`.",
        "Make the two sides agree. Or declare this boundary under `swap.unsafe`, or drop `strict`.",
    ),
}
