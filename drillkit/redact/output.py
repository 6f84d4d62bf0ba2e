"""Redacts what a drill says beside its histories: commands, messages, results and errors."""

import contextlib
import logging
import os
import re
import shlex
import traceback
from collections.abc import Iterator
from typing import TypeVar

from drillkit.common.errors import SetupError
from drillkit.common.log import log
from drillkit.records.history import History, Trial
from drillkit.redact.declared import secrets_of
from drillkit.redact.marks import ids_in
from drillkit.redact.names import Names, is_a_word
from drillkit.redact.redactor import Redactor
from drillkit.redact.walk import changed, in_texts
from drillkit.scenario.schema import Project

T = TypeVar("T")

_LITERAL = re.compile(r""""[^"\n]*"|'[^'\n]*'""")
_PIECE = re.compile(r"""[^\s"'&=?,;(){}]{6,}""")


class OutputRedactor:
    def __init__(self, project: Project, key: bytes | None = None) -> None:
        key, secrets = key or os.urandom(32), secrets_of(project)
        self._names, self._full = Names(secrets), Redactor(key, secrets, {})
        own = f"{project.scenario.name} {project.file or project.folder}"
        telling = [each for each in secrets if not is_a_word(each) and each not in own]
        self._of_own_words = Redactor(key, telling, {}, is_prose=True)
        self._of_literals = Redactor(key, telling, {})
        self._seen: set[str] = set()

    def text(self, text: str) -> str:
        return self._full.text(text)

    def note(self, baseline: History) -> None:
        """A run shows which of the texts in the source are secrets, whatever their names there."""
        self._seen.update(ids_in(baseline))

    def source(self, code: str) -> str:
        """Outside quotes, `token=value` is code."""
        literals = {each[1:-1] for each in _LITERAL.findall(code)}
        marks = {x: self._full.mark_of(x) for x in {*literals, *_PIECE.findall(" ".join(literals))}}
        seen = [x for x, mark in marks.items() if not self._seen.isdisjoint(ids_in(mark))]
        redactor = self._of_literals.knowing(seen)
        return _LITERAL.sub(lambda found: redactor.text(found[0]), self._of_own_words.text(code))

    def command(self, line: str) -> str:
        """It can still be pasted into a shell. In a replay, only the target's own words change."""
        try:
            words = shlex.split(line)
        except ValueError:
            return self.text(line)
        own = 0
        if words[:2] == ["drillkit", "replay"]:
            own = words.index("--") if "--" in words else len(words)
        rest = self._full.value([*words[own:]])
        assert isinstance(rest, list)
        clean = [*map(self._of_own_words.text, words[:own]), *map(str, rest)]
        return line if clean == words else shlex.join(clean)

    def conclusion(self, record: T) -> T:
        """Most of it comes from redacted histories, but some from the scenario or the source."""
        fields = self._names.by_field | {"replay": lambda line: line}  # It has passed `command`.
        return changed(record, in_texts(self._of_own_words.text), fields)

    def for_the_probe(self, trial: Trial) -> Trial:
        """Its history has the names hidden again."""
        fields = dict.fromkeys(("kills", "pause_at", "hot_at", "before"), self._names.revealed)
        return changed(trial, lambda value: value, fields)

    @contextlib.contextmanager
    def logs(self) -> Iterator[None]:
        def redact(record: logging.LogRecord) -> bool:
            record.msg, record.args = self._of_literals.text(record.getMessage()), None
            return True

        log.addFilter(redact)
        try:
            yield
        finally:
            log.removeFilter(redact)

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except SetupError as error:
            error.args = (self._of_own_words.text(str(error)),)
            raise
        except Exception as error:
            is_the_machines = isinstance(error, OSError)
            said = str(error) if is_the_machines else traceback.format_exc()
            if (clean := self._of_own_words.text(said)) == said:
                raise
            raise (SetupError if is_the_machines else RuntimeError)(clean) from None


def without_secrets(message: str, project: Project | None = None) -> str:
    """For an error, which may quote a scenario or an engine."""
    return Redactor(os.urandom(32), secrets_of(project) if project else (), {}).text(message)
