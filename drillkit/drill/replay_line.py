"""The line that a finding prints, which runs its trial again."""

import shlex
from typing import Any

from drillkit.drill.session import Session
from drillkit.records.history import Trial
from drillkit.scenario.templates import expand


def replay_line(session: Session, trial: Trial) -> str:
    """With absolute paths, so that it works from any folder. The seed gives the hash seeds."""
    project, choices = session.project, _choices(session, trial)
    if project.is_from_a_mapping:
        arguments = [f"{key}={value!r}" for key, value in choices.items()]
        call = f"api.replay(scenario, folder={str(project.folder)!r}, {', '.join(arguments)})"
        return session.redactor.conclusion(call)
    flags = []
    for key, value in choices.items():
        for each in value if isinstance(value, list) else [value]:
            flags += [f"--{key.replace('_', '-')}", *[str(each)] * (each is not True)]
    command = [expand(word, str) for word in project.scenario.target.command or ()]
    bare = [*flags, "--folder", str(project.folder), "--", *command]
    words = [str(project.file), *flags] if project.file else bare
    return session.redactor.command(shlex.join(["drillkit", "replay", *words]))


def _choices(session: Session, trial: Trial) -> dict[str, Any]:
    options = session.options
    choices: dict[str, Any] = {
        "runtime": session.runner.runtime,
        "seed": options.seed,
        "kill": [*trial.kills],
    }
    path = {"input": session.path.input, "steer": [*session.path.steering]}
    choices |= {key: value for key, value in path.items() if value}
    if trial.swap:
        choices |= {"swap_at": trial.hot_at[0]} if trial.hot_at else {"swap": True}
        choices |= {"repeat": options.repeat, "draw": trial.draw} if options.repeat > 1 else {}
    return choices | ({"offline": True} if options.offline else {})
