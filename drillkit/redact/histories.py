"""Redacts a history, so that a trial and its baseline come out alike."""

from collections.abc import Collection, Mapping, Sequence

from pydantic import JsonValue

from drillkit.common.collector import collector_paused
from drillkit.records.attempts import READS, Attempt
from drillkit.records.history import History, Life
from drillkit.redact.marks import ids_in
from drillkit.redact.names import NOT_SEARCHED, Names
from drillkit.redact.redactor import Redactor
from drillkit.redact.signs import secrets_in
from drillkit.redact.walk import changed

_NEVER_COMPARED = ("stdout", "stderr", "failure", "tools", "study", "probe_problems")


@collector_paused()
def redacted(
    raw: History,
    key: bytes,
    secrets: Sequence[str],
    aliases: Mapping[str, str],
    handed_out: Collection[str] = (),
) -> History:
    """`secrets` are the same in every trial, and those that were `handed_out` are this one's."""
    # What is compared is searched only for secrets that every run shows. One that only a killed
    # life held, or that only a resume asks with, would set a trial apart from its baseline.
    writes = tuple(each for each in raw.attempts if each.disposition not in READS)
    shown = _secrets_of(([raw.last.result, raw.states], writes, raw.undeclared))
    alike = Redactor(key, secrets, aliases).knowing({*shown, *handed_out})
    of_reads = tuple(each for each in raw.attempts if each.disposition in READS)
    thorough = alike.knowing(_secrets_of((raw.lives, of_reads, raw.calls, raw.interim)))
    names = Names(secrets).by_field
    fields = names | {f"Life.{name}": thorough.value for name in _NEVER_COMPARED}

    def life(life: Life) -> Life:
        said = _secrets_of((life.printed, life.stdout, life.stderr))
        return changed(life, alike.value, fields | {"printed": alike.knowing(said).value})

    rest = changed(raw.model_copy(update={"lives": ()}), alike.value, names)
    return rest.model_copy(update={"lives": tuple(map(life, raw.lives))} | _without_digests(rest))


def _secrets_of(records: object) -> set[str]:
    values: list[JsonValue] = []

    def note(value: JsonValue) -> JsonValue:
        values.append(value)
        return value

    changed(records, note, NOT_SEARCHED)
    return set(secrets_in(*values))


def _without_digests(history: History) -> dict[str, tuple[Attempt, ...]]:
    """Where the content held a secret, which could be guessed from them."""
    return {
        name: tuple(
            x.model_copy(update={"digests": {}}) if x.digests and ids_in(x.content) else x
            for x in value
        )
        for name, value in history
        if isinstance(value, tuple) and value and isinstance(value[0], Attempt)
    }
