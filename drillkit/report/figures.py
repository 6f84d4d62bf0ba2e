"""Sentences of figures that every report shares."""

import statistics
from collections import Counter

from drillkit.common.wording import count, listing
from drillkit.records.results import Results
from drillkit.report.covers import covers


def figures(results: Results) -> dict[str, str]:
    trials = results.trials
    if not trials:
        return {}
    verdicts = {"passed": "pass", "failed": "fail", "inconclusive": "inconclusive"}
    counts = [f"{results.count(verdict)} {word}" for word, verdict in verdicts.items()]
    counts += [f"{skipped} skipped"] if (skipped := results.count("skipped")) else []
    plain = [each for each in trials if not (each.fault or each.from_a_copy)]
    landed, planned = sum(x.kills_landed for x in plain), sum(len(x.kills) for x in plain)
    lines = {
        "Trials": ", ".join(counts),
        "Kills": f"{landed} of {planned} landed",
        **covers(results),
    }
    if faults := Counter(each.fault for each in trials if each.fault and each.kills_landed):
        lines["Faults"] = ", ".join(f"{number} {fault}" for fault, number in faults.items())
    if times := results.recovery_times:
        lines["Recovery"] = (
            f"median {statistics.median(times):.2f} s, slowest {max(times):.2f} s, "
            f"limit {results.resume_limit_seconds:g} s"
        )
    worst = max(trials, key=lambda trial: (trial.repeated_nodes, trial.repeated_seconds))
    if worst.repeated_nodes:
        nodes = count(worst.repeated_nodes, "node")
        lines["Cost"] = f"at most {nodes} ran again after a kill ({worst.repeated_seconds:.2f} s)"
    if tokens := results.most_repeated_tokens:
        lines["Tokens"] = f"at most {tokens:,} were spent again after a kill"
    if results.upstream_calls:
        lines["Upstream"] = f"{count(results.upstream_calls, 'call')} to real models"
    if audit := results.audit:
        titles = listing([remark.title for remark in audit.remarks])
        lines["Audit"] = audit.reason + f" See the report for {titles}." * bool(titles)
    return lines
