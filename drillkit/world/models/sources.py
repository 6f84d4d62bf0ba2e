"""Where answers come from. One of these serves every bench of a drill."""

from collections.abc import Collection, Sequence
from pathlib import Path

from drillkit.records.clocks import Clock
from drillkit.scenario.models import Embedder, Model
from drillkit.world.models.talk import Choose, Embedded, Question, Said


class Sources:
    def __init__(
        self, folder: Path, spare_folder: Path | None, secrets: Collection[str], offline: str | None
    ) -> None:
        """Cassettes lie in the scenario's `folder`; those of models that name none, in the spare.

        `offline` is the reason why no upstream may be called, if there is one.
        """

    async def answer(
        self, name: str, model: Model, question: Question, clock: Clock, choose: Choose
    ) -> Said:
        raise NotImplementedError

    async def embed(
        self,
        name: str,
        embedder: Embedder,
        asked_for: str,
        texts: Sequence[str | list[int]],
        dimensions: int | None,
        clock: Clock,
    ) -> Embedded:
        raise NotImplementedError

    async def aclose(self) -> None:
        pass
