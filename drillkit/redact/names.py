"""Secrets in the names of tasks and points, which must be the same in every drill."""

import re
from collections.abc import Sequence

from drillkit.common.remembering import once_for_each_text
from drillkit.common.wording import encodable
from drillkit.llm.recording.volatile import SHORTEST_SECRET
from drillkit.probe.core import label
from drillkit.redact.encodings import Edit, rewritten
from drillkit.redact.literals import any_of
from drillkit.redact.signs import in_text
from drillkit.redact.walk import Change, in_texts, kept

_NAMING = """
    trial name task tasks node nodes within named_by before boundary points point_names kills
    field wrote graph definitions tools_offered file traits in_children
"""
_THE_SCENARIOS_OWN = "scenario service model method digests"
NOT_SEARCHED: dict[str, Change] = dict.fromkeys(f"{_NAMING} {_THE_SCENARIOS_OWN}".split(), kept)
"""The fields in which nothing shows a value to be a secret."""
_WORD = re.compile(r"[a-z]{1,12}")
_NUMBERED = re.compile(r"redacted-(\d+)-")
_AS_AN_ID = "0" * 24


def is_a_word(secret: str) -> bool:
    """Such as `password` or `postgres`, which names and sentences hold by chance."""
    return bool(_WORD.fullmatch(secret))


class Names:
    """A declared secret stands as its number, which a replay can turn back."""

    def __init__(self, secrets: Sequence[str]) -> None:
        self._secrets = [each for each in secrets if len(each) >= SHORTEST_SECRET]
        self._any_secret = any_of(self._secrets)
        self._unlike_words = any_of(each for each in self._secrets if not is_a_word(each))
        self._done: dict[str, str] = {}
        self.as_ids = once_for_each_text(self._as_ids)
        """A request's path with its secrets made to look like ids, which a point leaves out."""

    @property
    def by_field(self) -> dict[str, Change]:
        """What takes the place of redaction in the fields of any record that hold names."""
        return NOT_SEARCHED | dict.fromkeys(_NAMING.split(), in_texts(self.hidden))

    def hidden(self, name: str) -> str:
        if not self._secrets:
            return encodable(name)
        if name not in self._done:
            self._done[name] = encodable(rewritten(name, self._numbered))
        return name if self._done[name] == name else self._done[name]  # as `Redactor.text` does

    def _numbered(self, text: str) -> list[Edit]:
        found = self._unlike_words.finditer(text)
        return [Edit(*x.span(), f"redacted-{self._secrets.index(x[0]) + 1}-") for x in found]

    def revealed(self, point: str) -> str:
        """As the probe knows it."""
        secrets = {str(number): label(each) for number, each in enumerate(self._secrets, 1)}
        return _NUMBERED.sub(lambda found: secrets.get(found[1], found[0]), point)

    def _as_ids(self, path: str) -> str:
        def find(text: str) -> list[Edit]:
            known = [Edit(*x.span(), _AS_AN_ID) for x in self._any_secret.finditer(text)]
            return known + [Edit(x.start, x.end, _AS_AN_ID) for x in in_text(text)]

        return rewritten(path, find)
