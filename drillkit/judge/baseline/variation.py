"""The narrowest rule that covers a difference between two runs with no kill."""

import re
from collections import Counter
from collections.abc import Mapping

from drillkit.judge.compare.differences import Difference, has_same_items, items_of
from drillkit.judge.normalize.rules import Allowance, Rule
from drillkit.judge.normalize.shapes import NUMBER, canonical


def narrowest(difference: Difference, known: Mapping[str, Allowance]) -> tuple[str, Allowance]:
    place, old, new, is_link, *_ = difference
    olds, news = items_of(old), items_of(new)
    if is_link:
        enclosing_list = re.match(r"(.*)\.\d+(\.|$)", place.exact)
        if enclosing_list and enclosing_list[1] not in known:
            return enclosing_list[1], Allowance(Rule.UNORDERED)
    elif olds is not None and news is not None:
        if has_same_items(olds, news):
            return place.exact, Allowance(Rule.UNORDERED)
        before, after = Counter(map(canonical, olds)), Counter(map(canonical, news))
        steady = frozenset(item for item, count in before.items() if after[item] == count)
        return place.exact, Allowance(Rule.SOME_ITEMS, items=steady)
    elif isinstance(old, str) and isinstance(new, str):
        if NUMBER.sub("0", old) == NUMBER.sub("0", new):
            pairs = enumerate(zip(NUMBER.findall(old), NUMBER.findall(new), strict=True))
            varying = frozenset(index for index, (one, other) in pairs if one != other)
            return place.exact, Allowance(Rule.SOME_NUMBERS, numbers=varying)
    elif isinstance(old, int | float) and not place.general.endswith("*"):
        # A measurement in each item of a list may agree in one item by chance. Its form decides.
        return place.general, Allowance(Rule.VARIES)
    return place.exact, Allowance(Rule.VARIES)


def widened(known: Allowance | None, new: Allowance) -> Allowance:
    """One allowance that covers what both do."""
    if known is None or known.rule is not new.rule:
        return max(filter(None, (known, new)), key=lambda each: each.rule.width)
    return Allowance(new.rule, known.numbers | new.numbers, known.items & new.items)
