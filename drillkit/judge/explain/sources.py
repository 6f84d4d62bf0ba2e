"""Where in the user's code a finding lies."""

import re
from collections.abc import Collection, Sequence

from drillkit.judge.explain.causes import Cause
from drillkit.judge.judgement import Damage
from drillkit.records.history import History
from drillkit.records.results import Kind
from drillkit.records.source import SourceLine, Stack

_WORKSPACE = "${workspace}/"
_PYTHON_FRAME = re.compile(r'^[ |]*File "(.+)", line (\d{1,9})\b', re.MULTILINE)
_NODE_FRAME = re.compile(
    r"^ +at (?:[^(\n]* \(|async )?(?:file://)?(\S+):(\d{1,9}):\d+\)?(?: \{)?$", re.MULTILINE
)
_INSTALLED = {"site-packages", "dist-packages", "node_modules"}
_MOST_FRAMES = 8


def source_of(damage: Damage, nodes: Sequence[str], trial: History, baseline: History) -> Stack:
    """The call that made the effect or raised the error, or else the first of the nodes."""
    lives = (*baseline.lives, *trial.lives)
    defined = {node: stack for life in lives for node, stack in life.definitions.items() if stack}
    if damage.cause is Cause.NONDETERMINISTIC:  # No activity is at fault.
        failure = trial.last.failure or ""
        named = (x for x in defined if f"the workflow {x.rpartition('/')[2]} " in failure)
        return next((defined[each] for each in named), ())
    if damage.effect and damage.effect.source:
        return damage.effect.source
    if damage.kind is Kind.RESUME_CRASHED:
        stacks = (*defined.values(), *(each.source for each in baseline.attempts))
        if frames := _raised_at(trial.last.stderr, {x.file for stack in stacks for x in stack}):
            return frames
    return next((defined[node] for node in (damage.node, *nodes) if node in defined), ())


def _raised_at(stderr: str, known_files: Collection[str]) -> Stack:
    """The user's frames in the last traceback that has any."""
    for traceback in reversed(stderr.split("Traceback (most recent call last)")):
        frames = _PYTHON_FRAME.findall(traceback)[::-1] or _NODE_FRAME.findall(traceback)
        own = [
            SourceLine(file=file, line=int(line))
            for path, line in frames
            if (file := _in_the_folder(path, known_files))
        ]
        if own:
            return tuple(dict.fromkeys(own))[:_MOST_FRAMES]
    return ()


def _in_the_folder(path: str, known_files: Collection[str]) -> str | None:
    parts = [part for part in path.removeprefix(_WORKSPACE).split("/") if part != "."]
    if ".." in parts or _INSTALLED.intersection(parts):
        return None
    if path.startswith(_WORKSPACE):
        return "/".join(parts)
    if "/lib/python" in path:
        return None
    # An image keeps the code in a folder of its own choice.
    return max((x for x in known_files if f"/{path}".endswith(f"/{x}")), key=len, default=None)
