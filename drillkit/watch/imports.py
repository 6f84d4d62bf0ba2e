"""Whether parents that have imported what one survey found will do for what another has found."""

import itertools
import sys
from collections.abc import Mapping

from drillkit.runtimes.warm import Preload

_Stretch = tuple[list[object], set[str]]
"""The steps between two changes to the environment: in order, and the standard library's."""


def parents_fit(
    imported: Mapping[tuple[int, str], Preload], found: Mapping[tuple[int, str], Preload]
) -> bool:
    """Libraries may patch each other, so their order counts. Of the standard library a fork can
    import more by itself, but it must not find there what a new process would not."""
    return imported.keys() == found.keys() and all(
        old and new and old[0] == new[0] and old[1] <= new[1]
        for program, steps in imported.items()
        for old, new in itertools.zip_longest(_stretches(steps), _stretches(found[program]))
    )


def _stretches(steps: Preload) -> list[_Stretch]:
    stretches: list[_Stretch] = [([], set())]
    for step in steps:
        in_order, standard = stretches[-1]
        if step[0] != "import":
            stretches.append(([step], set()))
        elif _is_standard(name := str(step[1])):
            standard.add(name)
        else:
            in_order.append(name)
    return stretches


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names or module.startswith("_sysconfig")
