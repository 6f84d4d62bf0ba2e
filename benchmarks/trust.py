"""`make bench-trust`: drills 200 random programs whose right verdicts are known."""

import argparse
import json
import os
import shutil
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "support"))

from merged import differences  # noqa: E402
from random_graphs.samples import RIGHT, SEEDS, sample  # noqa: E402

OUT = ROOT / "reports" / "trust"


def outcome_of(seed, against_all):
    """Drills the program, unless an earlier run got that far."""
    case, folder = sample(seed), OUT / f"seed-{seed}"
    saved = folder / "outcome.json"
    if not saved.exists():
        shutil.rmtree(folder, ignore_errors=True)
        results = case.drill(folder)
        outcome = {
            "seed": seed,
            "fault": case.fault or "correct",
            "grade": case.grade(results),
            "points": results.points,
            "kills": sum(trial.kills_landed for trial in results.trials),
            "said": [f"{x.title} ({x.cause}{', flaky' * x.flaky})" for x in results.findings]
            + [doubt.code for doubt in results.doubts],
        }
        # With no point shared, it has had the very trials of --all.
        if against_all and results.shared_points:
            outcome["differences"] = differences(results, case.drill(folder / "all", merges=False))
        saved.write_text(json.dumps(outcome))
    return json.loads(saved.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=SEEDS)
    parser.add_argument("--jobs", type=int, default=2, help="drills at a time")
    parser.add_argument("--continue", dest="continues", action="store_true", help="keep outcomes")
    parser.add_argument("--against-all", action="store_true", help="compare with --all")
    arguments = parser.parse_args()
    if not arguments.continues:
        shutil.rmtree(OUT, ignore_errors=True)
    # The scenarios say `python`, which is to be this one.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    outcomes = []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for outcome in pool.map(outcome_of, arguments.seeds, repeat(arguments.against_all)):
            line = "{seed:5} {grade:12} {fault:26} {kills:3} of {points:3} kills".format(**outcome)
            print(line, "; ".join(outcome["said"]), flush=True)
            for difference in outcome.get("differences", ()):
                print("      DIFFERS", difference, flush=True)
            outcomes.append(outcome)
    grades = Counter(outcome["grade"] for outcome in outcomes)
    print(", ".join(f"{count} {grade}" for grade, count in grades.most_common()))
    print(
        f"{sum(x['kills'] for x in outcomes)} kills at {sum(x['points'] for x in outcomes)} points"
    )
    compared = [each["differences"] for each in outcomes if "differences" in each]
    if arguments.against_all:
        print(f"{len(compared)} shared points, and {sum(map(bool, compared))} differ with --all")
    print(f"The programs and their results are in {OUT}")
    return any(grade not in RIGHT for grade in grades) or any(compared)


if __name__ == "__main__":
    sys.exit(main())
