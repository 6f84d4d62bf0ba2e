"""Reads off a dry run what stood in its way, and changes the draft to get past that."""

import functools
import re
from collections.abc import Iterator

from drillkit.common.wording import listing
from drillkit.onboarding import checkpoints, hosts, images, migrations, scripts, tools
from drillkit.onboarding.approvals import Approvals
from drillkit.onboarding.draft import Attempt, Draft
from drillkit.onboarding.dry_run import DryRun, error_of
from drillkit.onboarding.inputs import Inputs
from drillkit.onboarding.reading.code import Code
from drillkit.onboarding.reading.entry_points import EntryPoint
from drillkit.onboarding.servers import Requests
from drillkit.onboarding.variables import Variables, keys_of_presets
from drillkit.records.history import Life, ToolRun
from drillkit.scenario.schema import Scenario

_NO_TABLE = re.compile(r'relation \\?"[\w.]+\\?" does not exist')


class Obstacles:
    def __init__(self, draft: Draft, code: Code, entry: EntryPoint) -> None:
        self._draft, self._code, self._entry = draft, code, entry
        self._failures_of_tools: dict[str, list[str]] = {}
        self.approvals = Approvals(draft, code)
        self.inputs, self.variables = Inputs(draft, code), Variables(draft, code)
        self.options = scripts.options_of(code, entry.file if entry.kind == "script" else None)
        self.requests: Requests | None = None

    def clear(self, run: DryRun, scenario: Scenario) -> list[str]:
        """Makes the changes that the run plainly asks for, and returns each in words."""
        draft, presets = self._draft, self._presets()
        declared = [
            *hosts.declare_refused(draft, run, scenario),
            *hosts.hand_models_to_the_gateway(draft, run),
            *checkpoints.exclude_leftovers(draft, run),
        ]
        images.choose(draft, self._code)
        supplied = [*self.approvals.answer_new_questions(run), *self._supply(run)]
        hosts.declare_presets_of_keys(draft)
        changes = [*declared, *supplied]
        if not supplied and self._presets() == presets:  # Either may yet make a tool work.
            changes += self._stubs(run, reading_only=bool(declared))
        # These go by a failure alone, which any other change may end.
        changes = changes or [*(self.requests.mend(run) if self.requests else ())]
        changes = changes or [*self.approvals.try_another_form(run)]
        return list(dict.fromkeys(changes or tools.give_text_results(draft, run)))

    def attempts(self, run: DryRun) -> Iterator[Attempt]:
        """For a failure whose cause is not plain."""
        if re.search(r"(?m)^(Import|ModuleNotFound|Syntax)Error", run.error):
            return
        if _NO_TABLE.search(run.error):
            yield from self._schemas()
            yield from migrations.attempts(self._draft, self._code, self._entry)
        yield from self.variables.attempts(run.error)

    def _supply(self, run: DryRun) -> Iterator[str]:
        """A steered run may lack a field of the state through no fault of the input."""
        of_tools = [call.error for call in run.tools if self._may_need_a_key(call)]
        errors = [error_of(life) for life in run.lives if _failed_outside_tools(life)]
        for error in errors:
            yield from scripts.extend_import_path(self._draft, self._code, error)
        yield from scripts.supply_arguments(self._draft, self.options, run.error)
        fields = [x for error in (run.error, *of_tools) for x in self.inputs.supply(error)]
        yield from fields or self.variables.supply([*errors, *of_tools])

    def _may_need_a_key(self, call: ToolRun) -> bool:
        """One that only reads gets a stub instead, unless a preset would then answer it."""
        if not call.error:
            return False
        self._failures_of_tools.setdefault(call.name, []).append(call.error)
        names = self.variables.named_in(call.error)
        return not (names and tools.only_reads(call) and keys_of_presets().keys().isdisjoint(names))

    def _stubs(self, run: DryRun, reading_only: bool) -> Iterator[str]:
        """A new host's stand-in would answer a reading tool with nothing, but may take a write."""
        needy = tools.in_need_of_a_stub(self._draft, run)
        calls = (x for x in needy if tools.only_reads(x) or not reading_only)
        if names := [call.name for call in calls if tools.stub(self._draft, call)]:
            errors = [x for name in names for x in self._failures_of_tools.get(name, ())]
            self.variables.take_back_those_for(errors)
            yield f"{listing(names, 3)} got no useful answer"

    def _schemas(self) -> Iterator[Attempt]:
        services = self._draft.get("services") or {}
        files = sorted(str(each) for each in self._code.files if each.suffix == ".sql")
        whole = [x for x in files if re.search(r"(schema|init|tables)\w*\.sql$", x)]
        steps = [x for x in files if "migration" in x and "down" not in x]
        for name in (x for x, keys in services.items() if keys.get("kind") == "postgres"):
            for schema in filter(None, (*([x] for x in whole[:2]), steps)):
                declare = functools.partial(self._draft.set, "services", name, "schema", to=schema)
                yield Attempt(f"with the tables of {schema[0]}", declare)

    def _presets(self) -> list[str]:
        return [x for x, keys in (self._draft.get("services") or {}).items() if "preset" in keys]


def _failed_outside_tools(life: Life) -> bool:
    return life.has_failed and not any(call.error and not call.ended for call in life.tools[-1:])
