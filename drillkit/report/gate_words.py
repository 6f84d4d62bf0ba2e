"""What every report says of a gate."""

from collections.abc import Iterator

from drillkit.records.gate import Concern, Gate


def remarks_on(concern: Concern) -> str:
    """As in "(waived, recurring, id …)"."""
    id = concern.id if concern.source == "policy" else f"id {concern.id}"
    return ", ".join(filter(None, (concern.excuse, concern.standing, id)))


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
