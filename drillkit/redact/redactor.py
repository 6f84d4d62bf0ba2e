"""Replaces secrets in text and in JSON."""

import copy
import hashlib
import hmac
from collections.abc import Iterable, Iterator, Mapping
from typing import Self

from pydantic import JsonValue

from drillkit.common.census import LONG, census_of
from drillkit.common.wording import encodable
from drillkit.llm.recording.volatile import SHORTEST_SECRET
from drillkit.redact import signs
from drillkit.redact.encodings import Edit, applied, rewritten
from drillkit.redact.literals import any_of
from drillkit.redact.marks import Hashes, form_of, mark
from drillkit.redact.pieces import TIME, ids_within, pieces_of


class Redactor:
    """A secret becomes a keyed digest: a changed one still shows, and the key is never stored."""

    def __init__(
        self, key: bytes, secrets: Iterable[str], aliases: Mapping[str, str], is_prose: bool = False
    ) -> None:
        """`is_prose` is for drillkit's own sentences, in which `token=…` may be advice."""
        self._key, self._is_prose = key, is_prose
        self._aliases, self._any_alias = aliases, any_of(aliases)
        self._declared = frozenset(secrets)
        self._learn(self._declared)

    def knowing(self, secrets: Iterable[str]) -> Self:
        """One that also replaces these wherever they stand."""
        if (known := self._known.union(secrets)) == self._known:
            return self
        wiser = copy.copy(self)
        wiser._learn(known)
        return wiser

    def text(self, text: str) -> str:
        if (clean := self._done.get(text)) is None:
            clean = encodable(rewritten(text, self._find))
            self._done[text] = clean
        return text if clean == text else clean  # The same object shows that nothing changed.

    def value(self, value: JsonValue, name: str = "") -> JsonValue:
        if isinstance(value, str) and not name:
            return self.text(value)
        if isinstance(value, (dict, list)) and len(value) >= LONG and self._is_clean(value, name):
            return value
        if isinstance(value, dict):
            fields = {
                self.text(key): self.value(item, signs.name_within(name, key))
                for key, item in value.items()
            }
            return value if fields == value else fields
        if isinstance(value, list):
            items = list(map(self.value, value, signs.names_of_items(value, name)))
            return value if items == value else items
        if named := signs.under_its_name(value, name):
            return self.text(applied(str(value), [*map(self._edit, named)]))
        if isinstance(value, str):
            return self.text(value)
        # A round number that equals a secret is more likely an amount.
        return (
            self._literals.get(str(value), value) if type(value) is int and value % 1000 else value
        )

    def _is_clean(self, value: JsonValue, name: str) -> bool:
        census = census_of(value)
        return (
            not signs.may_name_a_secret(census, name)
            and not any(each in census.numbers for each in self._literals)
            and all(self.text(each) == each for each in census.texts)
        )

    def _learn(self, known: frozenset[str]) -> None:
        self._known = known
        self._done: dict[str, str] = {}
        hidden = {each: self._hidden_part(each) for each in known if each}
        hidden |= {x: x for part in hidden.values() if self._is_cut(part) for x in ids_within(part)}
        self._hashes = Hashes({each: self.mark_of(part) for each, part in hidden.items()})
        self._literals = {
            part: self._replacement(part)
            for part in hidden.values()
            if len(part) >= SHORTEST_SECRET and part not in "[sha256 of redacted"
        } | dict(self._aliases)
        self._any_literal = any_of(self._literals)

    def _find(self, text: str) -> Iterator[Edit]:
        for found in self._any_literal.finditer(text):
            yield Edit(*found.span(), self._literals[found[0]])
        yield from self._hashes.find(text)
        yield from map(self._edit, signs.in_text(text, self._is_prose))

    def _edit(self, found: signs.Found) -> Edit:
        part = self._hidden_part(found.secret)
        start = found.start if part == found.secret else found.end - len(part)
        return Edit(start, found.end, self._replacement(part))

    def _hidden_part(self, secret: str) -> str:
        return secret if secret in self._declared else signs.signature_of(secret) or secret

    def _replacement(self, secret: str) -> str:
        """The mark of the whole, which its copies and hashes share, then those of its pieces."""
        if secret in self._declared:
            return self.mark_of(secret)
        pieces = pieces_of(self._unaliased(secret)) if self._is_cut(secret) else []
        # The mark of a time would be constant or tied to another by chance.
        marks = "".join("[time]" if TIME.fullmatch(x) else self.mark_of(x) for x in pieces)
        return self.mark_of(secret) + form_of(secret) + (marks and f"[of {marks}]")

    def _is_cut(self, secret: str) -> bool:
        return secret not in self._declared and not signs.has_a_format(secret)

    def _unaliased(self, secret: str) -> str:
        return self._any_alias.sub(lambda found: self._aliases[found[0]], secret)

    def mark_of(self, secret: str) -> str:
        """The same on every slot, though a `dsn` holds a stand-in's address."""
        plain = self._unaliased(secret).encode(errors="replace")
        return mark(hmac.new(self._key, plain, hashlib.sha256).hexdigest())
