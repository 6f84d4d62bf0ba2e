"""Where answers come from. One of these serves every slot of a drill."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from drillkit.common.clocks import Clock
from drillkit.common.errors import SetupError
from drillkit.llm.builtin import model as built_in
from drillkit.llm.builtin import script
from drillkit.llm.builtin.chooser import Chooser
from drillkit.llm.builtin.steering import Steering
from drillkit.llm.conversation import (
    Embedded,
    EmbeddingRequest,
    PickVariant,
    Question,
    SourcedAnswer,
    Unanswered,
)
from drillkit.llm.declaration import Embeddings
from drillkit.llm.recording.cassette import Cassette
from drillkit.llm.recording.digest import normalise
from drillkit.llm.recording.placeholders import Placeholders
from drillkit.llm.recording.recorder import InFlight, Recorder
from drillkit.llm.recording.upstream import Upstream
from drillkit.records.calls import Source
from drillkit.records.paths import RunPath
from drillkit.records.points import OUTSIDE
from drillkit.scenario.keys.models import Embedder, Model, Served
from drillkit.scenario.schema import Scenario


class Asker(NamedTuple):
    """What a trial knows of a question, beside what it says."""

    pick_variant: PickVariant
    node: str = OUTSIDE
    path: RunPath = RunPath()
    explores: bool = False


class Sources:
    def __init__(
        self,
        folder: Path,
        spare_folder: Path | None,
        secrets: Collection[str],
        offline: str | None,
        redact: Callable[[str], str] = lambda text: text,
    ) -> None:
        """Cassettes lie in the scenario's `folder`; those of models that name none, in the spare.

        `offline` is the reason why no upstream may be called, if there is one.
        """
        self._folder, self._spare_folder = folder, spare_folder
        self._secrets, self._offline, self._redact = secrets, offline, redact
        self._cassettes: dict[Path | str, Cassette] = {}
        self._in_flight: defaultdict[Cassette, InFlight] = defaultdict(dict)
        self._recorders: dict[tuple[type[Served], str], Recorder] = {}

    @property
    def recorded(self) -> dict[Path, int]:
        """How many recordings this drill has added to each file."""
        return {x.path: x.added for x in self._cassettes.values() if x.path and x.added}

    @property
    def upstream_calls(self) -> int:
        return sum(recorder.upstream.calls for recorder in self._recorders.values())

    def load(self, scenario: Scenario) -> None:
        """Opens every cassette, so that a bad one is a SetupError before anything starts."""
        groups: list[Mapping[str, Served]] = [scenario.models, scenario.embeddings]
        for group in groups:
            recorders = [self._recorder(name, x) for name, x in group.items() if x.is_recorded]
            for one, other in itertools.combinations(recorders, 2):
                if one.mixes_with(other, asked_for=""):
                    raise SetupError(_mixed(one, other))

    async def answer(
        self, name: str, model: Model, question: Question, clock: Clock, asker: Asker
    ) -> SourcedAnswer:
        own = normalise(question, clock, self._secrets)
        rule = script.find_rule(name, model, question, asker.node)
        variant = asker.pick_variant(own.digest)
        if model.is_recorded:
            recorder = self._distinct_recorder(name, model, question.model)
            return await recorder.answer(model, question, own, variant)
        turn = sum(message.role == "assistant" for message in question.messages)
        steering = Steering(asker.path.choices, asker.node, turn, own.gist)
        answerer = built_in.Answerer(name, question, Chooser.of(name, own.gist, variant), steering)
        answer = script.answer(rule, answerer) if rule else answerer.answer({})
        decisions = steering.decisions if asker.explores else ()
        source: Source = "script" if rule else "built-in"
        return SourcedAnswer(answer, source, own.digest, variant, decisions)

    async def embed(
        self,
        name: str,
        embedder: Embedder,
        endpoint: Embeddings,
        request: EmbeddingRequest,
        clock: Clock,
    ) -> Embedded:
        # Each text is numbered by itself, so that it is the same in every batch.
        normalised = [
            Placeholders(clock, self._secrets).normalise(text)
            if isinstance(text, str)
            else " ".join(f"t{token}" for token in text)
            for text in request.texts
        ]
        request = replace(request, dimensions=request.dimensions or embedder.dimensions)
        if embedder.is_recorded:
            return await self._distinct_recorder(name, embedder, request.model).embed(
                endpoint, request, normalised, Placeholders(clock, self._secrets)
            )
        size = request.dimensions or built_in.USUAL_DIMENSIONS
        return Embedded([built_in.embed(name, text, size) for text in normalised], "built-in")

    async def aclose(self) -> None:
        tasks = {task for in_flight in self._in_flight.values() for task in in_flight.values()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _distinct_recorder(self, name: str, served: Served, asked_for: str) -> Recorder:
        """A model with no `name` takes the one that the target asks for, which may be another's."""
        recorder = self._recorder(name, served)
        for other in self._recorders.values():
            if type(other.served) is type(served) and recorder.mixes_with(other, asked_for):
                raise Unanswered(_mixed(recorder, other))
        return recorder

    def _recorder(self, name: str, served: Served) -> Recorder:
        if (type(served), name) not in self._recorders:
            cassette = self._cassette(name, served)
            in_flight, upstream = self._in_flight[cassette], Upstream(name, served)
            self._recorders[type(served), name] = Recorder(
                name, served, cassette, in_flight, upstream, self._offline, self._redact
            )
        return self._recorders[type(served), name]

    def _cassette(self, name: str, served: Served) -> Cassette:
        spare = self._spare_folder and self._spare_folder / f"{name}.jsonl"
        path = self._folder / served.cassette if served.cassette else spare
        place = path.resolve() if path else name
        if place not in self._cassettes:
            self._cassettes[place] = Cassette(path)
        return self._cassettes[place]


def _mixed(one: Recorder, other: Recorder) -> str:
    return (
        f"the models {one.name} and {other.name} share the cassette {one.served.cassette}, where "
        "their answers could not be told apart; give each a name or a cassette of its own"
    )
