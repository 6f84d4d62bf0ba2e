"""What every report says of a gate."""

from collections.abc import Iterator

from drillkit.records.gate import Concern, Gate
from drillkit.report.words.findings import ONLY_THE_OWNER, in_code


def remarks_on(concern: Concern) -> str:
    """As in "(waived, recurring, id …)"."""
    id = concern.id if concern.source == "policy" else f"id {concern.id}"
    return ", ".join(filter(None, (concern.excuse, concern.standing, id)))


def in_full(concern: Concern, with_what: bool = True) -> str:
    """As plain text."""
    lines = (
        f"{concern.title} ({remarks_on(concern)})",
        concern.what * with_what,
        concern.code and f"Source: {in_code(concern.code)}",
        f"Fix: {concern.fix}",
        concern.declaration and f"{ONLY_THE_OWNER}\n{concern.declaration}",
        concern.replay and f"Replay: {concern.replay}",
    )
    return "\n".join(str(line) for line in lines if line)


def waiver_warnings(gate: Gate) -> Iterator[str]:
    for each in gate.waivers:
        whose = f"The waiver of {each.id} ({each.owner}: {each.reason})"
        if each.state == "expired":
            yield f"{whose} expired on {each.expires}, and no longer counts."
        elif each.state == "unused":
            yield f"{whose} is unused: this gate met nothing with that id."


def run_line(gate: Gate) -> str:
    commit = f"commit {gate.commit}, " * bool(gate.commit)
    return f"{commit}seed {gate.seed}, {gate.seconds:.1f} s"
