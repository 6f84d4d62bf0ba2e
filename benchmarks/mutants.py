"""`make bench-mutants`: how many small changes to recorded passing trials the judge reports."""

import argparse
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))

from mutation.score import UNLISTED, all_mutants, fate_of, sample


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    mutants, fates = all_mutants(arguments.seed), Counter()
    for name, mutant in sample(mutants, arguments.count, arguments.seed):
        fates[fate := fate_of(name, mutant)] += 1
        if fate == UNLISTED:
            print(f"{name}: {mutant.part} {mutant.place}: {mutant.kind}")
    print(f"{fates.total():,} of {len(mutants):,} mutants")
    for fate, count in fates.most_common():
        print(f"{count:7,} {count / fates.total():7.2%} {fate}")
    return UNLISTED in fates


if __name__ == "__main__":
    sys.exit(main())
