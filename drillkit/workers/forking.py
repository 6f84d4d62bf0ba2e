"""The one place that decides whether lives are warm, which is forked, or cold."""

import json
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from drillkit.common.log import log
from drillkit.common.wording import count
from drillkit.runtimes.warm import LeftOut, Preload
from drillkit.target.wrappers import unwrapped

UNLIKE_A_NEW_PROCESS = "a forked run did not behave like a new process"

Program = tuple[int, str]
"""A build and a process."""
Preloads = Mapping[Program, Preload]


class Forking:
    """Lives are forked unless the caller says no, or until something rules that out: the machine,
    the survey, a parent or a fork that raises CannotFork, or the baselines."""

    def __init__(self, is_wanted: bool) -> None:
        self._is_wanted = is_wanted
        self.ruled_out_because: str | None = None
        self.is_behind_a_shell = False
        """A signal for the first process would reach a fork, where a new life's shell gets it."""
        self.surveys: dict[Program, Preload] = {}
        self.left_out: dict[Program, LeftOut] = {}
        self._preloads: dict[Program, Preload] = {}

    @classmethod
    def on_this_machine(cls, is_wanted: bool, has_probe: bool) -> "Forking":
        forking = cls(is_wanted)
        if not has_probe:
            forking.rule_out("the target has no probe")
        elif sys.platform != "linux":
            forking.rule_out("forking is safe only on Linux")
        return forking

    @property
    def is_on(self) -> bool:
        return self._is_wanted and not self.ruled_out_because

    @property
    def preloads(self) -> Preloads:
        """Empty where lives run cold."""
        return self._preloads if self.is_on else {}

    def rule_out(self, reason: str) -> None:
        if not self.ruled_out_because:
            log.info("Lives run cold from here on, because %s", reason)
            self.ruled_out_because = reason

    def needs_a_survey(self, build: int) -> bool:
        return self.is_on and all(each != build for each, _ in self._preloads)

    def learn(
        self,
        program: Program,
        survey: Path,
        commands: Sequence[Sequence[str]],
        own: Collection[str],
    ) -> None:
        """`commands` start the program and resume it, and `own` are its packages."""
        if not survey.exists():
            self.rule_out("the target does not exit through Python's exit handlers")
            return
        found, (first, again) = json.loads(survey.read_bytes()), map(unwrapped, commands)
        self.is_behind_a_shell |= any(unwrapped(x) != [*x] for x in commands)
        # A script's own interpreter stands before it, and an image finds the script on its PATH.
        started, *arguments = found["argv"][-len(first) :]
        is_same = os.path.basename(started) == os.path.basename(first[0]) and arguments == first[1:]
        if not is_same or first[0] != again[0]:
            self.rule_out("the command does not start Python directly")
            return
        self.surveys[program] = self._preloads[program] = [
            x for x in found["steps"] if x[0] != "import" or x[1].partition(".")[0] not in own
        ]

    def leave_out(self, program: Program, more: LeftOut) -> None:
        """Forks then import these modules themselves."""
        earlier = self.left_out.get(program, LeftOut())
        self.left_out[program] = left_out = LeftOut(
            culprits={**earlier.culprits, **more.culprits}, modules=earlier.modules | more.modules
        )
        steps = [
            x for x in self.surveys[program] if x[0] != "import" or x[1] not in left_out.modules
        ]
        self._preloads = self._preloads | {program: steps}  # Trials under way keep theirs.

    @property
    def notes(self) -> Iterator[str]:
        found = self.left_out.values() if self.is_on else ()
        if culprits := {name: deed for each in found for name, deed in each.culprits.items()}:
            deeds = "; ".join(f"{name} {deed}" for name, deed in sorted(culprits.items()))
            modules = count(len({name for each in found for name in each.modules}), "module")
            yield (
                f"Each life had to import {modules} anew, which is slower, because of what "
                f"happens at import: {deeds}."
            )
