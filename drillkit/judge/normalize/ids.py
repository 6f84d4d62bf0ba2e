"""Tells ids from other text. An id is a high-entropy token that differs between baselines."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from drillkit.records.clocks import STAMP, Clock, agreed_stamps
from drillkit.records.tokens import (
    CHANGE_OF_CLASS,
    DIGITS_OF_AN_ID,
    LONGEST_ID,
    SHORTEST_ID,
    UUID,
    looks_random,
)

ID = "<id>"

# A decimal fraction is a word of its own, and never an id.
_WORD = re.compile(r"((?<=\d)\.\d+(?![A-Za-z0-9])|[A-Za-z0-9_-]+)")
# What stands for an id, a time or a masked value in a shape.
_LIKE_A_MARKER = re.compile(r"<(?=\\*(?:id>|clock[^>]*>|number>|masked>|absent>))")
_PIECE = re.compile(r"([A-Za-z0-9]+)")
_ALPHABETS = {
    "digits": re.compile(r"\d+"),
    "hex": re.compile(r"[0-9a-f]+"),
    "upper": re.compile(r"[0-9A-Z]+"),
    "lower": re.compile(r"[0-9a-z]+"),
}
_URL_SAFE = "url-safe"  # Its alphabet has - and _, so the whole word is the id.

Shape = tuple[str, int]


@dataclass(frozen=True)
class Vocabulary:
    constants: frozenset[str]
    """Tokens that every baseline has."""
    stamps: Mapping[str, str]
    """Times that every baseline has, and what stands for each."""
    shapes: frozenset[Shape]
    """Alphabets and lengths of the baselines' ids. By chance, a short id may not look like one."""
    plain: frozenset[str] = frozenset()
    """Whole texts that every baseline has, with no time in them. Most of a large state is."""

    @classmethod
    def learn(cls, baselines: Sequence[tuple[Sequence[str], Clock]]) -> "Vocabulary":
        shared = frozenset.intersection(*(frozenset(texts) for texts, _ in baselines))
        plain = frozenset(text for text in shared if not STAMP.search(text))
        baselines = [([x for x in texts if x not in plain], clock) for texts, clock in baselines]
        constants = frozenset(token for text in plain for token in _tokens(text))
        constants |= frozenset.intersection(
            *(
                frozenset(token for text in texts for token in _tokens(text))
                for texts, _ in baselines
            )
        )
        stamps = agreed_stamps(baselines)
        shapes: set[Shape] = set()
        for texts, clock in baselines:
            for word in {word for text in texts for word in _words(clock.mask(text, stamps))}:
                fresh = [piece for piece in _PIECE.findall(word) if piece not in constants]
                if _looks_url_safe(word, fresh):
                    shapes.add((_URL_SAFE, len(word)))
                else:
                    shapes.update(_shape(piece) for piece in fresh if looks_random(piece))
        return cls(constants, stamps, frozenset(shapes), plain)

    def __or__(self, other: "Vocabulary") -> "Vocabulary":
        return Vocabulary(
            self.constants | other.constants,
            {**other.stamps, **self.stamps},
            self.shapes | other.shapes,
            self.plain | other.plain,
        )


class Reader:
    """Splits the texts of one history into a template and the ids that fill it."""

    def __init__(self, vocabulary: Vocabulary, clock: Clock, texts: Iterable[str]) -> None:
        self._constants, self._shapes = vocabulary.constants, vocabulary.shapes
        self._clock, self._stamps = clock, vocabulary.stamps
        self._plain = vocabulary.plain
        self._cache: dict[str, tuple[str, tuple[str, ...]]] = {}
        self._url_safe: set[str] = set()
        if any(alphabet == _URL_SAFE for alphabet, _ in self._shapes):
            words = {x for text in {*texts} - self._plain for x in _words(self._masked(text))}
            self._url_safe = {
                word
                for word in words - self._constants
                if (_URL_SAFE, len(word)) in self._shapes
                and not self._constants.issuperset(_PIECE.findall(word))
            }

    def split(self, text: str) -> tuple[str, tuple[str, ...]]:
        if text in self._plain:
            return _escaped(text), ()
        if text not in self._cache:
            parts = list(self._parts(self._masked(_escaped(text))))
            template = "".join(ID if is_id else part for part, is_id in parts)
            self._cache[text] = template, tuple(part for part, is_id in parts if is_id)
        return self._cache[text]

    def split_number(self, number: float) -> tuple[str | float, tuple[str, ...]]:
        text = repr(number)
        if not abs(number) >= 10 ** (DIGITS_OF_AN_ID - 3):
            return number, ()
        if (masked := self._masked(text)) != text:
            return masked, ()
        is_id = text.isdigit() and text not in self._constants and self._is_numeric_id(text)
        return (ID, (text,)) if is_id else (number, ())

    def _masked(self, text: str) -> str:
        return self._clock.mask(text, self._stamps)

    def _parts(self, text: str) -> Iterator[tuple[str, bool]]:
        for stretch, is_uuid in _split(UUID, text):
            if is_uuid:
                yield stretch, stretch not in self._constants
                continue
            for word, is_word in _split(_WORD, stretch):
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
            for piece, is_piece in _split(_PIECE, word):
                yield piece, is_piece and piece not in self._constants and self._is_id(piece)

    def _inner_id(self, word: str) -> str | None:
        """Another id that this word was built from, as in `<id>-receipt`."""
        if not self._url_safe or len(word) > LONGEST_ID:
            return None
        cuts = [index for index, character in enumerate(word) if character in "-_"]
        spans = itertools.product([0, *(cut + 1 for cut in cuts)], [*cuts, len(word)])
        inner = (word[start:end] for start, end in spans if end - start < len(word))
        return min((each for each in inner if each in self._url_safe), key=len, default=None)

    def _is_id(self, piece: str) -> bool:
        return (
            looks_random(piece)
            or (piece.isdigit() and self._is_numeric_id(piece))
            or any(
                (name, len(piece)) in self._shapes and alphabet.fullmatch(piece)
                for name, alphabet in _ALPHABETS.items()
            )
        )

    def _is_numeric_id(self, digits: str) -> bool:
        # A random number is sometimes a digit or two shorter than its kin.
        kin = any(("digits", len(digits) + more) in self._shapes for more in (1, 2))
        return kin or looks_random(digits)


def _escaped(text: str) -> str:
    return _LIKE_A_MARKER.sub(r"<\\", text) if "<" in text else text


def _split(pattern: re.Pattern[str], text: str) -> Iterator[tuple[str, bool]]:
    return zip(pattern.split(text), itertools.cycle((False, True)))


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(UUID.sub(" ", text)) if word[0] != "."]


def _tokens(text: str) -> Iterator[str]:
    yield from UUID.findall(text)
    yield from _words(text)
    yield from _PIECE.findall(text)


def _shape(piece: str) -> Shape:
    names = (name for name, alphabet in _ALPHABETS.items() if alphabet.fullmatch(piece))
    return next(names, _URL_SAFE), len(piece)


def _looks_url_safe(word: str, fresh_pieces: list[str]) -> bool:
    fresh = "".join(fresh_pieces)
    has_mixed_case = any(piece not in (piece.lower(), piece.upper()) for piece in fresh_pieces)
    changes = len(CHANGE_OF_CLASS.findall(fresh))
    return has_mixed_case and len(word) <= LONGEST_ID and len(fresh) >= SHORTEST_ID and changes >= 3
