"""`make bench-cases`: drills every program with a known answer, and each repaired example."""

import argparse
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests" / "support"))

from drilling import drillkit, example_files  # noqa: E402
from known_answers import KNOWN, SYSTEMS, WITH_PATHS, Case  # noqa: E402
from recordings import record  # noqa: E402

from drillkit.store.folder import ResultFolder  # noqa: E402

OUT = ROOT / "reports" / "cases"
OF_EXAMPLES = {
    f"example-{file.parent.name}": Case(file, "pass", [], [], 1)
    for file in example_files("repaired.yaml")
    if file.parent.name != "crewai"  # It needs an environment of its own.
}
NEED_DOCKER = {"example-own-image"}


def is_right(name, runtime, seed, arguments):
    case, out = (KNOWN | WITH_PATHS | SYSTEMS | OF_EXAMPLES)[name], OUT / f"{name}-{runtime}-{seed}"
    runtime = "docker" if name in NEED_DOCKER else runtime
    options = ["--runtime", runtime, "--seed", seed, "--depth", case.kills_needed, "--jobs", 1]
    done = drillkit("run", case.folder, *options, *["--cold"] * arguments.cold, out=out)
    if done.status == 2:
        print(f"WRONG {name}: {done.output}", flush=True)
        return False
    results = (folder := ResultFolder(out)).load_results()
    if (right := case.is_right(results)) and arguments.record and name not in WITH_PATHS | SYSTEMS:
        record(name, case.folder, folder)
    grade = "right" if right else "WRONG"
    print(
        f"{grade} {name:32} {runtime} {seed} {results.verdict:12} {results.seconds:4.0f} s",
        flush=True,
    )
    return right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="by default, every case")
    parser.add_argument("--examples", action="store_true", help="the repaired examples too")
    parser.add_argument("--seeds", default="1,2,3", help="comma-separated")
    parser.add_argument("--runtimes", default="process", help="comma-separated")
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--jobs", type=int, default=2, help="drills at a time")
    parser.add_argument("--record", action="store_true", help="rewrite tests/data/recordings")
    arguments = parser.parse_args()
    names = [
        *(arguments.names or KNOWN | WITH_PATHS | SYSTEMS),
        *(OF_EXAMPLES if arguments.examples else ()),
    ]
    drills = itertools.product(names, arguments.runtimes.split(","), arguments.seeds.split(","))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        grades = list(pool.map(lambda drill: is_right(*drill, arguments), drills))
    print(f"{sum(grades)} of {len(grades)} right. The results are in {OUT}")
    return not all(grades)


if __name__ == "__main__":
    sys.exit(main())
