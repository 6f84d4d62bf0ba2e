"""What every report says of an audit."""

from collections.abc import Iterator

from drillkit.common.wording import listing
from drillkit.records.audit import Audit, Remark, RemarkKind
from drillkit.records.verdicts import Verdict


def headline(audit: Audit) -> str:
    """Never "pass": an audit with remarks that are allowed is no clean bill."""
    if not audit.is_audited:
        return "not audited"
    return "audited" if audit.verdict is Verdict.PASS else audit.verdict


def standing(remark: Remark) -> str:
    if remark.kind is RemarkKind.OUTSIDE_REFERENCE:
        return "advice, "
    return "fails the gate, " * remark.fails_gate


def caveats(audit: Audit) -> Iterator[str]:
    for gap in audit.gaps:
        yield f"Not audited for {listing(gap.kinds, 3)}: {gap.reason}."
    for note in audit.notes:
        yield f"Note: {note}"
