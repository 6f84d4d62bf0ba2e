"""Tells ids from other text. An id is a high-entropy token that differs between baselines."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from drillkit.common.clocks import Reading
from drillkit.common.tokens import DIGITS_OF_AN_ID, LONGEST_ID, looks_random
from drillkit.judge.normalize.checksums import DIGEST, Origin
from drillkit.judge.normalize.encodings import decoded, escaped
from drillkit.judge.normalize.tokens import PIECE, WHOLE, WORD, cut, words_of
from drillkit.judge.normalize.values import clock_of, texts_of
from drillkit.judge.normalize.vocabulary import ALPHABETS, URL_SAFE, Vocabulary
from drillkit.records.history import History

ID = "<id>"
SHORTEST_TELLING_NUMBER = DIGITS_OF_AN_ID - 2
"""With fewer digits, a number is no time and no id."""

_Part = tuple[str, tuple[str, ...]]
"""A stretch of a template, and the ids in it."""


class Text(NamedTuple):
    template: str
    ids: tuple[str, ...] = ()
    readings: tuple[Reading, ...] = ()


class Reader:
    """Splits the texts of one history into a template, and the ids and times that fill it."""

    def __init__(self, vocabulary: Vocabulary, history: History) -> None:
        self.history = history
        self._constants, self._shapes = vocabulary.constants, vocabulary.shapes
        self._clock = replace(clock_of(history), offsets=vocabulary.offsets)
        self._stamps, self._floats = vocabulary.stamps, vocabulary.floats
        self._plain, self._checksums = vocabulary.plain, vocabulary.checksums_in(history)
        self._cache: dict[str, Text] = {}
        self._outlines: dict[str, str] = {}
        self._url_safe: set[str] = set()
        if any(alphabet == URL_SAFE for alphabet, _ in self._shapes):
            texts = (self._masked(decoded(x)) for x in texts_of(history) - self._plain)
            self._url_safe = {
                word
                for word in {x for text in texts for x in words_of(text)} - self._constants
                if (URL_SAFE, len(word)) in self._shapes
                and not self._constants.issuperset(PIECE.findall(word))
            }

    def split(self, text: str) -> Text:
        if text in self._plain:
            return Text(self._floats.evened(escaped(text)))
        if text not in self._cache:
            masked, readings = self._clock.take_readings(decoded(text), self._stamps)
            parts = list(self._with_checksums(self._floats.evened(masked)))
            ids = tuple(each for _, own in parts for each in own)
            self._cache[text] = Text("".join(part for part, _ in parts), ids, readings)
        return self._cache[text]

    def outline(self, text: str) -> str:
        """The template with no encoding or digest spelled out, for a name."""
        if text in self._plain:
            return escaped(text)
        if text not in self._outlines:
            parts = self._parts(self._masked(escaped(text)))
            self._outlines[text] = "".join(part for part, _ in parts)
        return self._outlines[text]

    def split_number(self, number: float) -> Text | float:
        """The number, unless it is a time or an id."""
        text = repr(number)
        if abs(number) >= 10 ** (SHORTEST_TELLING_NUMBER - 1):
            masked, readings = self._clock.take_readings(text, self._stamps)
            if masked != text:
                return Text(masked, (), readings)
            if text.isdigit() and text not in self._constants and self._is_numeric_id(text):
                return Text(ID, (text,))
        return float(self._floats.evened(text)) if isinstance(number, float) else number

    def _masked(self, text: str) -> str:
        return self._clock.mask(text, self._stamps)

    def _with_checksums(self, text: str) -> Iterator[_Part]:
        start = 0
        for found in DIGEST.finditer(text) if self._checksums else ():
            origin = found[0] not in self._constants and self._checksums.origin_of(found[0])
            if origin:
                yield from self._parts(text[start : found.start()])
                yield self._checksum(found[0], origin)
                start = found.end()
        yield from self._parts(text[start:])

    def _checksum(self, digest: str, origin: Origin) -> _Part:
        """It is an id that brings along the ids of what it is made of."""
        parts = list(self._parts(self._masked(decoded(origin.text))))
        of = {"token": "an id", "text": "a text"}.get(origin.recipe.of, "an object")
        if origin.recipe.of == "bytes":
            of = self.outline(origin.text)
        ids = [each for _, own in parts for each in own]
        return f"<{origin.recipe.algorithm} of {of}>", (digest, *ids)

    def _parts(self, text: str) -> Iterator[_Part]:
        for part, is_id in self._tokens(text):
            yield (ID, (part,)) if is_id else (part, ())

    def _tokens(self, text: str) -> Iterator[tuple[str, bool]]:
        for stretch, is_whole in cut(WHOLE, text):
            if is_whole:
                yield stretch, stretch not in self._constants
                continue
            for word, is_word in cut(WORD, stretch):
                if is_word and word not in self._constants and word[0] != ".":
                    yield from self._word_parts(word)
                else:
                    yield word, False

    def _word_parts(self, word: str) -> Iterator[tuple[str, bool]]:
        if inner := self._inner_id(word):
            before, _, after = word.partition(inner)
            yield from (*self._word_parts(before), (inner, True), *self._word_parts(after))
        elif word in self._url_safe:
            yield word, True
        else:
            for piece, is_piece in cut(PIECE, word):
                yield piece, is_piece and piece not in self._constants and self._is_id(piece)

    def _inner_id(self, word: str) -> str | None:
        """Another id that this word was built from, as in `<id>-receipt`."""
        if not self._url_safe or len(word) > LONGEST_ID:
            return None
        cuts = [index for index, character in enumerate(word) if character in "-_"]
        spans = itertools.product([0, *(at + 1 for at in cuts)], [*cuts, len(word)])
        inner = (word[start:end] for start, end in spans if end - start < len(word))
        return min((each for each in inner if each in self._url_safe), key=len, default=None)

    def _is_id(self, piece: str) -> bool:
        return (
            looks_random(piece)
            or (piece.isdigit() and self._is_numeric_id(piece))
            or any(
                (name, len(piece)) in self._shapes and alphabet.fullmatch(piece)
                for name, alphabet in ALPHABETS.items()
            )
        )

    def _is_numeric_id(self, digits: str) -> bool:
        # A random number is sometimes a digit or two shorter than its kin.
        kin = any(("digits", len(digits) + more) in self._shapes for more in (1, 2))
        return kin or looks_random(digits)
