"""`make bench-report`: the time and size of a report of 5,000 trials."""

import itertools
import tempfile
from pathlib import Path
from subprocess import DEVNULL, run

from speed import DRILLKIT, timed

from drillkit.store.folder import REPORT, ResultFolder

TRIALS, FINDINGS = 5000, 20
REFUNDS = Path(__file__).parent.parent / "scenarios" / "refunds" / "faulty.yaml"


def enlarged(results):
    """A real drill's trials over and over, each time on nodes of other names."""
    trials, failed = [], []
    for number, trial in zip(range(TRIALS), itertools.cycle(results.trials)):
        kind, task, *rest = trial.kills[0].split(":")
        task = f"stage_{number // len(results.trials)}/{task}"
        point = ":".join([kind, task, *rest])
        facts = {"name": f"trial-{number + 1}", "title": point, "kills": (point,)}
        trials.append(trial.model_copy(update=facts))
        failed += [facts["name"]] * (trial.verdict == "fail")
    (finding,) = results.findings
    findings = [
        finding.model_copy(update={"id": f"{n:012x}", "trials": tuple(failed[n::FINDINGS])})
        for n in range(FINDINGS)
    ]
    points = tuple(trial.kills[0] for trial in trials)
    facts = {"trials": tuple(trials), "findings": tuple(findings), "point_names": points}
    return results.model_copy(update=facts | {"points": TRIALS})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as out:
        run([DRILLKIT, "run", REFUNDS, "--runtime", "process", "--out", out], stdout=DEVNULL)
        folder = ResultFolder(Path(out))
        folder.save_results(enlarged(folder.load_results()))
        times = [timed(run, [DRILLKIT, "report", out], check=True, stdout=DEVNULL) for _ in "123"]
        megabytes = Path(out, REPORT).stat().st_size / 1e6
    print(f"{TRIALS:,} trials, {FINDINGS} findings: {sorted(times)[1]:.1f} s, {megabytes:.1f} MB")
