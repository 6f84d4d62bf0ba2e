"""What the baselines show of their texts: which tokens are constant, and how ids look."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from drillkit.common.clocks import STAMP, Offset, agreed_offsets, agreed_stamps
from drillkit.common.tokens import CHANGE_OF_CLASS, LONGEST_ID, SHORTEST_ID, looks_random
from drillkit.judge.normalize.checksums import DIGEST, RECIPES, Checksums, Recipe
from drillkit.judge.normalize.encodings import decoded
from drillkit.judge.normalize.floats import Floats
from drillkit.judge.normalize.tokens import PIECE, tokens_in, words_of
from drillkit.judge.normalize.values import clock_of, texts_of
from drillkit.records.history import History

ALPHABETS = {
    "digits": re.compile(r"\d+"),
    "hex": re.compile(r"[0-9a-f]+"),
    "upper": re.compile(r"[0-9A-Z]+"),
    "lower": re.compile(r"[0-9a-z]+"),
}
URL_SAFE = "url-safe"  # Its alphabet has - and _, so the whole word is the id.

Shape = tuple[str, int]


@dataclass(frozen=True)
class Vocabulary:
    constants: frozenset[str]
    """Tokens that every baseline has."""
    plain: frozenset[str]
    """Whole texts that every baseline has, with no time in them. Most of a large state is."""
    shapes: frozenset[Shape]
    """Alphabets and lengths of the baselines' ids. By chance, a short id may not look like one."""
    stamps: Mapping[str, str]
    """Times that every baseline has, and what stands for each."""
    offsets: tuple[Offset, ...]
    floats: Floats
    recipes: tuple[Recipe, ...] = RECIPES
    """The ways in which every baseline makes a digest."""

    @classmethod
    def learn(cls, baselines: Sequence[History]) -> "Vocabulary":
        raw = [texts_of(each) for each in baselines]
        plain = frozenset(itertools.filterfalse(STAMP.search, set.intersection(*raw)))
        runs = [
            ([decoded(text) for text in texts - plain], clock_of(history))
            for texts, history in zip(raw, baselines, strict=True)
        ]
        constants = tokens_in(plain) | frozenset.intersection(*(tokens_in(x) for x, _ in runs))
        stamps = agreed_stamps(runs)
        offsets = agreed_offsets(runs, stamps)
        floats = Floats.learn((*plain, *runs[0][0]))
        shapes: set[Shape] = set()
        for texts, clock in runs:
            clock = replace(clock, offsets=offsets)
            for word in {word for text in texts for word in words_of(clock.mask(text, stamps))}:
                fresh = [piece for piece in PIECE.findall(word) if piece not in constants]
                if _looks_url_safe(word, fresh):
                    shapes.add((URL_SAFE, len(word)))
                else:
                    shapes.update(_shape(piece) for piece in fresh if looks_random(piece))
        learned = cls(constants, plain, frozenset(shapes), stamps, offsets, floats)
        for history, (texts, _) in zip(baselines, runs, strict=True):
            learned = replace(learned, recipes=learned._recipes_used(history, texts))
        return learned

    def __or__(self, other: "Vocabulary") -> "Vocabulary":
        return Vocabulary(
            self.constants | other.constants,
            self.plain | other.plain,
            self.shapes | other.shapes,
            {**other.stamps, **self.stamps},
            self.offsets + other.offsets,
            self.floats | other.floats,
            tuple(each for each in RECIPES if each in (*self.recipes, *other.recipes)),
        )

    def checksums_in(self, history: History) -> Checksums:
        return Checksums(
            history, self.recipes, lambda x: x not in self.plain and x not in self.constants
        )

    def _recipes_used(self, history: History, texts: Sequence[str]) -> tuple[Recipe, ...]:
        """Trials then try only these, which as a rule are none."""
        digests = self.recipes and {x for text in texts for x in DIGEST.findall(text)}
        if not digests:
            return ()
        origins = map(self.checksums_in(history).origin_of, digests - self.constants)
        used = {origin.recipe for origin in origins if origin}
        return tuple(each for each in self.recipes if each in used)


def _shape(piece: str) -> Shape:
    names = (name for name, alphabet in ALPHABETS.items() if alphabet.fullmatch(piece))
    return next(names, URL_SAFE), len(piece)


def _looks_url_safe(word: str, fresh_pieces: list[str]) -> bool:
    fresh = "".join(fresh_pieces)
    has_mixed_case = any(piece not in (piece.lower(), piece.upper()) for piece in fresh_pieces)
    changes = len(CHANGE_OF_CLASS.findall(fresh))
    return has_mixed_case and len(word) <= LONGEST_ID and len(fresh) >= SHORTEST_ID and changes >= 3
