"""Drills a gate's scenarios, each into a folder of its own, and keeps an entry for each."""

import dataclasses
from pathlib import Path

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.drill.delivery import Undelivered
from drillkit.drill.drill import run_drill
from drillkit.drill.earlier import CannotContinue
from drillkit.drill.stopping import Interrupted
from drillkit.gate.folder import GateFolder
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
from drillkit.store.logbook import Logbook


class Drills:
    def __init__(
        self,
        options: Options,
        folder: GateFolder,
        rules: Rules,
        listen: Listener,
        untried_first: bool,
    ) -> None:
        self._options, self._rules, self._listen = options, rules, listen
        logbook = Logbook(Database(options.history)) if options.history else None
        self._logbook = logbook if untried_first else None
        self._folder = folder
        self.entries: dict[Path, Entry] = {}

    def run(self, file: Path, alias: str | None) -> None:
        """What goes wrong with one scenario does not keep the others from their drills."""
        project = None
        try:
            project = load_project(file)
            name = project.scenario.name
            limits, out = self._rules.policy.limits_for(name), self._folder.place_for(alias or name)
            results = self._drill(project, alias or name, limits, out)
            entry = self._rules.entry(results, str(file), out.name, limits)
            self.entries[file] = located(entry, project.folder)
        except Interrupted as stop:
            entry = self._rules.unfinished_entry(stop.results, str(file), out.name)
            self.entries[file] = located(entry, project.folder if project else file.parent)
            raise
        except Undelivered as error:
            reason = f"{error}. Its verdict was {error.concluded.verdict}: {error.concluded.reason}"
            self.entries[file] = _not_drilled(file, alias, project, reason)
        except (SetupError, OSError) as error:
            self.entries[file] = _not_drilled(file, alias, project, str(error))
        except Exception as error:
            log.exception("while drilling %s", file)
            reason = f"drillkit itself failed with {type(error).__name__}."
            self.entries[file] = _not_drilled(file, alias, project, reason)

    def _drill(self, project: Project, name: str, limits: Limits, out: Path) -> Results:
        scenario = project.scenario
        fail_on = (*scenario.audit.fail_on, *limits.fail_on)
        audit = scenario.audit.model_copy(update={"fail_on": fail_on})
        options = dataclasses.replace(
            self._options,
            out=out,
            continues=bool(self._folder.unfinished),
            is_of_a_gate=True,
            repeat=self._options.repeat if scenario.swap else 1,
            last_tried=self._logbook.last_tried(name, self._options.kills) if self._logbook else {},
        )
        stricter = {"scenario": scenario.model_copy(update={"name": name, "audit": audit})}
        project = project.model_copy(update=stricter)
        try:
            return run_drill(project, options, self._listen)
        except CannotContinue as refusal:  # The other scenarios need not start anew for that.
            why = without_secrets(f"This drill was started anew, since {refusal.reason}.", project)
        project = project.model_copy(update={"notes": (*project.notes, why)})
        return run_drill(project, dataclasses.replace(options, continues=False), self._listen)


def _not_drilled(file: Path, alias: str | None, project: Project | None, reason: str) -> Entry:
    try:
        reason = without_secrets(reason, project)
    except (SetupError, OSError) as unread:  # as of a .env file
        reason = without_secrets(str(unread))
    name = alias or (project.scenario.name if project else str(file))
    return Entry(scenario=name, file=str(file), status="error", reason=reason)
