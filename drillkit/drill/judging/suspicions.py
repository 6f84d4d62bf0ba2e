"""Damage that chance could explain counts only if each repeat of its trial shows it too."""

from collections.abc import Awaitable, Callable

from drillkit.judge.judgement import Judgement

_REPEATS = 3


class Suspicions:
    def __init__(self) -> None:
        self.confirmed: set[str] = set()
        self._tested: set[tuple[str, str]] = set()

    def untested(self, judgement: Judgement) -> set[str]:
        """None while the trial fails anyway, or is about to."""
        keys = {each.observed for each in judgement.suspected}
        if judgement.damage or not keys.isdisjoint(self.confirmed):
            return set()
        return {key for key in keys if (judgement.result.name, key) not in self._tested}

    async def test(self, judgement: Judgement, repeat: Callable[[], Awaitable[Judgement]]) -> None:
        keys = self.untested(judgement)
        self._tested.update((judgement.result.name, key) for key in keys)
        shown = 0
        for _ in range(2 * _REPEATS):
            if not keys or shown == _REPEATS:
                break
            again = await repeat()
            # One that missed its point, or did other damage, says nothing either way.
            if again.suspected or again.result.verdict == "pass":
                keys &= {each.observed for each in again.suspected}
                shown += 1
        self.confirmed |= keys if shown else set()
