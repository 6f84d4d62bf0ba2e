"""Has an existing scheduler run `drillkit scheduled`. Each quotes its words in its own way."""

import io
import os
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from drillkit.common.errors import SetupError
from drillkit.gate.cron import Cron

_LONGEST_CRON_COMMAND = 998
_VOLUME = "/reports"


@dataclass(frozen=True)
class Job:
    name: str
    cron: Cron
    options: Sequence[str]
    """Of `drillkit scheduled`."""
    paths: Sequence[str]
    reports: str
    folder: Path
    variables: Sequence[str] = ()
    """The names of the secrets that it needs."""
    image: str | None = None
    install: str = ""

    def __post_init__(self) -> None:
        for word in (*self.options, *self.paths, self.reports, str(self.folder), self.install):
            if not word.isprintable():
                raise SetupError(f"{word!r} has a character that a schedule cannot hold")

    @property
    def title(self) -> str:
        return f"drillkit-{self.name}"

    def words(self, reports: str | None = None) -> list[str]:
        options = ["--name", self.name, "--reports", reports or self.reports, *self.options]
        paths = [f"./{path}" if path.startswith("-") else path for path in self.paths]
        return ["scheduled", *options, self.cron.text, *paths]


def _on_this_machine(job: Job) -> list[str]:
    """A scheduler's own PATH would lead to another `python` than the one the user tried."""
    folders = (each for each in os.get_exec_path() if os.path.isabs(each) and os.path.isdir(each))
    path = os.pathsep.join(dict.fromkeys(folders))
    return ["/usr/bin/env", f"PATH={path}", sys.executable, "-m", "drillkit", *job.words()]


def crontab(job: Job) -> dict[str, str]:
    command = f"cd {shlex.quote(str(job.folder))} && {shlex.join(_on_this_machine(job))}"
    # Cron ends the command at a bare %, and some crons take two backslashes for one.
    command = command.replace("\\", "\\''").replace("%", r"\%")
    if len(command.encode()) > _LONGEST_CRON_COMMAND:
        raise SetupError(
            f"cron takes a command of at most {_LONGEST_CRON_COMMAND} bytes, and this one has "
            f"{len(command.encode())}; shorten PATH, or name a folder in place of its files"
        )
    return {f"{job.title}.crontab": f"{job.cron.text} {command}\n"}


def systemd(job: Job) -> dict[str, str]:
    def quoted(word: str) -> str:
        if not re.fullmatch(r"[\w@+=:,./-]+", word):
            word = '"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"'
        return re.sub("[%$]", r"\g<0>\g<0>", word)

    service = [
        *("[Unit]", f"Description=The scheduled drill {job.name}", ""),
        *("[Service]", "Type=oneshot"),
        f"WorkingDirectory={str(job.folder).replace('%', '%%')}/",  # It may end in a backslash.
        f"ExecStart={' '.join(map(quoted, _on_this_machine(job)))}",
    ]
    timer = [
        *("[Unit]", f"Description=Starts the scheduled drill {job.name}", "", "[Timer]"),
        *(f"OnCalendar={each}" for each in job.cron.on_calendar()),
        *("Persistent=true", "", "[Install]", "WantedBy=timers.target"),
    ]
    units = {"service": service, "timer": timer}
    return {f"{job.title}.{kind}": "\n".join(lines) + "\n" for kind, lines in units.items()}


def github(job: Job) -> dict[str, str]:
    for path in (*job.paths, job.reports):
        if os.path.isabs(path) or ".." in Path(path).parts:
            raise SetupError(f"a workflow needs paths from the repository's root, and not {path}")
    if not re.fullmatch(r"[\w ./-]+", job.reports):
        raise SetupError(f"a workflow would read {job.reports} as a pattern; choose a plainer name")
    # GitHub fills ${{ }} in before the shell sees the quotes.
    command = shlex.join(["drillkit", *job.words()]).replace("${{", "$''{{")
    secrets = {name: f"${{{{ secrets.{name} }}}}" for name in job.variables}
    prefix = f"{job.title}."  # No name holds a dot, so no other schedule's keys begin so.
    key = f"{prefix}${{{{ github.run_id }}}}-${{{{ github.run_attempt }}}}"
    steps = [
        {"uses": "actions/checkout@v6"},
        {"uses": "actions/setup-python@v6", "with": {"python-version": "3.12"}},
        {"name": "Install the pipeline and drillkit", "run": job.install},
        {
            "name": "Fetch the history",
            "uses": "actions/cache/restore@v5",
            "with": {"path": job.reports, "key": key, "restore-keys": prefix},
        },
        {"name": "Drill", "run": command, **({"env": secrets} if secrets else {})},
        {
            "name": "Keep the history",
            "if": "always()",
            "uses": "actions/cache/save@v5",
            "with": {"path": job.reports, "key": key},
        },
        {
            "name": "Publish the reports",
            "if": "always()",
            "uses": "actions/upload-artifact@v6",
            "with": {"name": job.title, "path": job.reports, "retention-days": 14},
        },
    ]
    workflow = {
        "name": job.title,
        "on": {"schedule": [{"cron": job.cron.text}], "workflow_dispatch": {}},
        "permissions": {"contents": "read"},
        "concurrency": {"group": job.title, "cancel-in-progress": False},
        "jobs": {"drill": {"runs-on": "ubuntu-latest", "steps": steps}},
    }
    return {f"{job.title}.yml": _yaml(workflow)}


def kubernetes(job: Job) -> dict[str, str]:
    if not job.image:
        raise SetupError("a CronJob needs --image: one that has the scenarios and drillkit")
    container = {
        "name": "drill",
        "image": job.image,
        "command": ["drillkit"],
        "args": [word.replace("$", "$$") for word in job.words(_VOLUME)],  # $(X) is a variable
        "env": [
            {"name": name, "valueFrom": {"secretKeyRef": {"name": job.title, "key": name}}}
            for name in job.variables
        ],
        "volumeMounts": [{"name": "reports", "mountPath": _VOLUME}],
    }
    pod = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "containers": [container],
        "volumes": [{"name": "reports", "persistentVolumeClaim": {"claimName": job.title}}],
    }
    schedule = {
        "schedule": job.cron.text,
        "timeZone": "Etc/UTC",
        "concurrencyPolicy": "Forbid",
        "jobTemplate": {"spec": {"backoffLimit": 0, "template": {"spec": pod}}},
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "5Gi"}}}
    objects = (("v1", "PersistentVolumeClaim", claim), ("batch/v1", "CronJob", schedule))
    documents = [
        {"apiVersion": version, "kind": kind, "metadata": {"name": job.title}, "spec": spec}
        for version, kind, spec in objects
    ]
    return {f"{job.title}.yaml": _yaml(*documents, version=(1, 1))}


def _yaml(*documents: Any, version: tuple[int, int] | None = None) -> str:
    """Under version 1.1, which Kubernetes reads, words such as `no` get quotes too."""
    yaml, text = YAML(), io.StringIO()
    yaml.width, yaml.version = sys.maxsize, version
    yaml.indent(sequence=4, offset=2)
    yaml.dump_all(documents, text)
    return re.sub(r"(?m)^(%YAML 1\.1|\.\.\.)\n", "", text.getvalue())


SCHEDULERS: dict[str, Callable[[Job], dict[str, str]]] = {
    each.__name__: each for each in (crontab, systemd, github, kubernetes)
}
