"""Drills a gate's scenarios, each into a folder of its own, and keeps an entry for each."""

import dataclasses
import itertools
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.drill.drill import run_drill
from drillkit.drill.stopping import Interrupted
from drillkit.gate.repository import located
from drillkit.gate.ruling import Rules
from drillkit.options import Options
from drillkit.records.events import Listener
from drillkit.records.gate import Entry
from drillkit.records.results import Results
from drillkit.redact import without_secrets
from drillkit.scenario.load import load_project
from drillkit.scenario.policy import Limits
from drillkit.scenario.schema import Project
from drillkit.store.database import Database
from drillkit.store.folder import HISTORIES, ResultFolder, folder_name
from drillkit.store.logbook import Logbook


class Drills:
    def __init__(
        self, options: Options, rules: Rules, listen: Listener, untried_first: bool
    ) -> None:
        self._options, self._rules, self._listen = options, rules, listen
        logbook = Logbook(Database(options.history)) if options.history else None
        self._logbook = logbook if untried_first else None
        self._folders = {HISTORIES}
        self.entries: dict[Path, Entry] = {}

    def run(self, file: Path, alias: str | None) -> None:
        """What goes wrong with one scenario does not keep the others from their drills."""
        project = None
        try:
            project = load_project(file)
            name = project.scenario.name
            limits, folder = self._rules.policy.limits_for(name), self._folder_for(alias or name)
            results = self._drill(project, alias or name, limits, folder)
            entry = self._rules.entry(results, str(file), folder, limits)
            self.entries[file] = located(entry, project.folder)
        except Interrupted as stop:
            entry = self._rules.unfinished_entry(stop.results, str(file), folder)
            self.entries[file] = located(entry, project.folder if project else file.parent)
            raise
        except (SetupError, OSError) as error:
            self.entries[file] = _not_drilled(file, alias, project, str(error))
        except Exception as error:
            log.exception("while drilling %s", file)
            reason = f"drillkit itself failed with {type(error).__name__}."
            self.entries[file] = _not_drilled(file, alias, project, reason)

    def _folder_for(self, name: str) -> str:
        stem = folder_name(name).replace(".", "-").lower()  # so that it is no file of the gate's
        choices = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        # With `--out .`, the folder of that name may be the scenario's own.
        free = (x for x in choices if ResultFolder(self._options.out / x).is_free())
        self._folders.add(folder := next(x for x in free if x not in self._folders))
        return folder

    def _drill(self, project: Project, name: str, limits: Limits, folder: str) -> Results:
        scenario = project.scenario
        fail_on = (*scenario.audit.fail_on, *limits.fail_on)
        audit = scenario.audit.model_copy(update={"fail_on": fail_on})
        options = dataclasses.replace(
            self._options,
            out=self._options.out / folder,
            repeat=self._options.repeat if scenario.swap else 1,
            last_tried=self._logbook.last_tried(name, self._options.kills) if self._logbook else {},
        )
        stricter = {"scenario": scenario.model_copy(update={"name": name, "audit": audit})}
        return run_drill(project.model_copy(update=stricter), options, self._listen)


def _not_drilled(file: Path, alias: str | None, project: Project | None, reason: str) -> Entry:
    try:
        reason = without_secrets(reason, project)
    except (SetupError, OSError) as unread:  # as of a .env file
        reason = without_secrets(str(unread))
    name = alias or (project.scenario.name if project else str(file))
    return Entry(scenario=name, file=str(file), status="error", reason=reason)
