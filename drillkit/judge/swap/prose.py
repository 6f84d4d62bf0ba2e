"""Free text: prose that a model wrote. Its wording may vary; its numbers and dates may not."""

import calendar
import re
from collections.abc import Iterable, Sequence

_FEWEST_WORDS = 3  # Anything shorter is a label.
_WORDS_OF_A_SENTENCE = 8
_SENTENCE_END = re.compile(r"[.!?\u3002\uff01\uff1f](\s|$)")
_WORD = re.compile(r"\w+")
# Scripts that put no space between words. Two of their characters make about one word.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_NUMBER_WORDS = """two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_MONTHS = dict(zip(calendar.month_abbr[1:], calendar.month_name[1:], strict=True))
_CURRENCIES = {
    "$": ("usd", "dollar", "dollars"),
    "€": ("eur", "euro", "euros"),
    "£": ("gbp",),
    "¥": ("jpy", "yen"),
    "₹": ("inr", "rupee", "rupees"),
}
_SPELT = {
    "zero": "0",  # "One" is too often no number.
    **{word: str(value) for value, word in enumerate(_NUMBER_WORDS, 2)},
    **{word: str(10 * value) for value, word in enumerate(_TENS, 2)},
    **{word: sign for sign, words in _CURRENCIES.items() for word in words},
}
_SAME_AS = _SPELT | {short.casefold(): name.casefold() for short, name in _MONTHS.items()}
_CALENDAR = [*calendar.month_name[1:], *calendar.day_name, "today", "tomorrow", "yesterday"]
_OTHER_NAMES = [*_SPELT, "hundred", "thousand", *(x for x in _CALENDAR if x != "May")]
_FACT = re.compile(
    rf"""<id> | <clock[^>]*> | https?://[^\s<>"']*[\w/] | (?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+
    | \b[A-Za-z]\w+(?:[._/][A-Za-z]\w+)+ | \b[A-Z]+(?:-[A-Z]+)*-?\d\w*  # paths, hosts and codes
    | (?:(?<![\w)])-)?\d+(?:[-/:.,]\d+)*(?:(?:[kKM]|bn)\b)? | [{"".join(_CURRENCIES)}]
    | (?<=\d\ )(?:{"|".join(_MONTHS)})\b | \b(?:{"|".join(_MONTHS)})(?=\.?\ \d)
    | (?i:\b(?:{"|".join(_OTHER_NAMES)})\b | (?<!thanks\ a\ )\b[mb]illion\b)""",
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^[ \t]*\d{1,2}[.)](?= )", re.MULTILINE)
_AMOUNT = re.compile(r"(-?\d{1,3}(?:,\d{3})+|-?\d+)(?:\.(\d{1,2}))?")


class Prose:
    """What the models of one run wrote."""

    def __init__(self, texts: Iterable[str], tolerance: float, made_up: Iterable[str] = ()) -> None:
        """`made_up` are the built-in stand-in's. They mean nothing, and so are never too far."""
        self._tolerance, self._phrases = tolerance, _phrases_of(texts)
        self._meant = self._phrases - _phrases_of(made_up)

    def is_in(self, text: str) -> bool:
        return not self._phrases.isdisjoint(_phrases(_words(text)))

    def only_rewords(self, text: str, known: Sequence[str]) -> bool:
        """Whether `text` says in other words what some of the `known` texts say."""
        if not known or not self.is_in(text) or _is_a_value(known):
            return False
        # Two texts may be as far apart as those of the runs with no swap are.
        allowed = max(self._tolerance, *(distance(known[0], each) for each in known))
        is_made_up = self._meant.isdisjoint(_phrases(_words(text)))
        return (
            _lies_between(set(_facts(text)), [set(_facts(each)) for each in known])
            and not any(_is_reshuffled(text, each) for each in known)
            and self._frame(text) <= {word for each in known for word in _words(each)}
            and (is_made_up or min(distance(text, each) for each in known) <= allowed)
        )

    def _frame(self, text: str) -> set[str]:
        """The words that the program put around the prose."""
        words = _words(text)
        written = {
            start + offset
            for start, phrase in enumerate(_phrases(words))
            if phrase in self._phrases
            for offset in range(_FEWEST_WORDS)
        }
        return {word for index, word in enumerate(words) if index not in written}


def distance(one: str, other: str) -> float:
    """From 0 for the same wording to 1: the share of letter triples that the two do not share."""
    first, second = (
        {text[at : at + 3] for at in range(len(text) - 2)}
        for text in (f" {' '.join(_words(each))} " for each in (one, other))
    )
    return len(first ^ second) / max(1, len(first) + len(second))


def _length(text: str) -> int:
    return len(text.split()) + len(_UNSPACED.findall(text)) // 2


def _is_a_value(known: Sequence[str]) -> bool:
    """A short phrase that the sides agree on to the letter is a name or a command, not wording."""
    text, *others = known
    is_sentence = _length(text) >= _WORDS_OF_A_SENTENCE or _SENTENCE_END.search(text)
    return set(others) == {text} and not is_sentence


def _words(text: str) -> list[str]:
    return _WORD.findall(_UNSPACED.sub(r" \g<0> ", text.casefold()))


def _phrases(words: Sequence[str]) -> Iterable[tuple[str, ...]]:
    return zip(*(words[offset:] for offset in range(_FEWEST_WORDS)), strict=False)


def _phrases_of(texts: Iterable[str]) -> set[tuple[str, ...]]:
    return {x for text in texts if _length(text) >= _FEWEST_WORDS for x in _phrases(_words(text))}


def _facts(text: str) -> list[str]:
    return [_plain(fact.casefold()) for fact in _FACT.findall(_LIST_NUMBER.sub("", text))]


def _plain(fact: str) -> str:
    """`4,000.00` and `4000` are one amount."""
    if amount := _AMOUNT.fullmatch(fact):
        return f"{amount[1].replace(',', '')}.{amount[2] or ''}".rstrip("0").rstrip(".")
    return _SAME_AS.get(fact, fact)


def _lies_between(facts: set[str], known: Sequence[set[str]]) -> bool:
    """It has all that the known ones agree on, and nothing that none of them has."""
    return set.intersection(*known) <= facts <= set.union(*known)


def _is_reshuffled(text: str, known: str) -> bool:
    """The same sentence with its numbers in each other's places."""
    # A day and its month may change places.
    facts, usual = (sorted(_facts(each), key=str.isalpha) for each in (text, known))
    has_same_words = _words(_FACT.sub("0", text)) == _words(_FACT.sub("0", known))
    return has_same_words and facts != usual and sorted(facts) == sorted(usual)
