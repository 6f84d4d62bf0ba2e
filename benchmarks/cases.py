"""`make bench-cases`: drills every program with a known answer, and each repaired example."""

import argparse
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "support"))

from drilling import drillkit, example_files  # noqa: E402
from known_answers import KNOWN, RUNTIMES, SYSTEMS, WITH_PATHS, Case  # noqa: E402
from merged import differences  # noqa: E402
from recordings import record  # noqa: E402

from drillkit.store.folder import ResultFolder  # noqa: E402

OUT = ROOT / "reports" / "cases"
OF_EXAMPLES = {
    f"example-{file.parent.name}": Case(file, "pass", [], [], 1)
    for file in example_files("repaired.yaml")
    if file.parent.name != "crewai"  # It needs an environment of its own.
}
CASES = KNOWN | WITH_PATHS | SYSTEMS | RUNTIMES
NEED_DOCKER = {"example-own-image"}


def is_right(name, runtime, seed, arguments):
    case, out = (CASES | OF_EXAMPLES)[name], OUT / f"{name}-{runtime}-{seed}"
    runtime = "docker" if name in NEED_DOCKER else runtime
    options = ["--runtime", runtime, "--seed", seed, "--depth", case.kills_needed, "--jobs", 1]
    options += ["--cold"] * arguments.cold
    done = drillkit("run", case.folder, *options, *["--all"] * arguments.record, out=out)
    if done.status == 2:
        print(f"WRONG {name}: {done.output}", flush=True)
        return False
    results = (folder := ResultFolder(out)).load_results()
    if (right := case.is_right(results)) and arguments.record and name in KNOWN | OF_EXAMPLES:
        record(name, case.folder, folder)
    unlike = []
    # With no point shared, it has had the very trials of --all.
    if arguments.against_all and results.shared_points:
        drillkit("run", case.folder, *options, "--all", out=out / "all")
        unlike = differences(results, ResultFolder(out / "all").load_results())
    line = f"{name:32} {runtime} {seed} {results.verdict:12} {results.seconds:4.0f} s"
    line += f" {len(results.shared_points):4} of {results.points:4} points shared"
    print("right" if right else "WRONG", line, *(f"\n  DIFFERS {x}" for x in unlike), flush=True)
    return right and not unlike


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="by default, every case")
    parser.add_argument("--examples", action="store_true", help="the repaired examples too")
    parser.add_argument("--seeds", default="1,2,3", help="comma-separated")
    parser.add_argument("--runtimes", default="process", help="comma-separated")
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--against-all", action="store_true", help="compare with --all")
    parser.add_argument("--jobs", type=int, default=2, help="drills at a time")
    parser.add_argument("--record", action="store_true", help="rewrite tests/data/recordings")
    arguments = parser.parse_args()
    names = [
        *(arguments.names or CASES),
        *(OF_EXAMPLES if arguments.examples else ()),
    ]
    drills = itertools.product(names, arguments.runtimes.split(","), arguments.seeds.split(","))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        grades = list(pool.map(lambda drill: is_right(*drill, arguments), drills))
    print(f"{sum(grades)} of {len(grades)} right. The results are in {OUT}")
    return not all(grades)


if __name__ == "__main__":
    sys.exit(main())
