"""What a run wrote outside every declared service. Only its owner knows whether that matters."""

from collections.abc import Iterator

from drillkit.judge.compare.pairs import Comparison
from drillkit.judge.normalize.shapes import canonical
from drillkit.records.faults import Fault
from drillkit.records.history import FILE, History
from drillkit.records.verdicts import Doubt

UNDECLARED_WRITE = "undeclared-write"
_MOST_NAMED = 5


def only_undeclared(history: History) -> History:
    """As if it had done nothing else, so that these are compared as effects are."""
    silent: dict[str, object] = {"result": None, "states": {}, "printed": ()}
    lives = tuple(life.model_copy(update=silent) for life in history.lives)
    facts = {"attempts": history.undeclared, "interim": (), "undeclared": (), "calls": ()}
    return history.model_copy(update={"lives": lives, **facts})


def undeclared_doubts(comparison: Comparison) -> Iterator[Doubt]:
    histories = comparison.expected.history, comparison.actual.history
    if histories[1].trial.fault is Fault.NEW_HOST:  # It leaves such files behind by design.
        return
    # One run may have left out as too large what the other has read.
    unread = tuple(f"/{x.rpartition(' (')[0]}/" for each in histories for x in each.uncompared)
    subjects = {
        subject.where: subject
        for subject in (pair.subject for pair in comparison.unequal)
        if subject.method != FILE or not f"{subject.attempts[0].path}/".startswith(unread)
    }
    for where, subject in list(subjects.items())[:_MOST_NAMED]:
        path = subject.attempts[0].path.removeprefix("/")
        folder = path.rpartition("/")[0]
        kind, path = ("files", folder or path) if subject.method == FILE else ("sqlite", folder)
        lines = f"compare:\n  ignore: [{canonical(where)}]"
        if not path.startswith("~"):
            service = f"services:\n  written: {{kind: {kind}, path: {canonical(path)}}}"
            lines = f"{service}\n# or, if it is only the program's own note:\n# {lines}"
            lines = lines.replace("\n  ignore", "\n#   ignore")
        yield Doubt(
            code=UNDECLARED_WRITE,
            message=f"After a kill, {where.partition('/')[2]} ends otherwise than with no kill, "
            "and no service declares it. Only you can tell whether that is damage:",
            detail=lines,
        )
