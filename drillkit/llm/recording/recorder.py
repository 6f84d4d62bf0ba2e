"""Answers from a cassette, and pays an upstream once for what the cassette lacks."""

import asyncio
import json
import textwrap
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from drillkit.llm.conversation import (
    Answer,
    Embedded,
    EmbeddingRequest,
    Question,
    Refused,
    SourcedAnswer,
    Unanswered,
)
from drillkit.llm.declaration import Embeddings, model_apis
from drillkit.llm.recording.cassette import Cassette, Key, Recording, Refusal
from drillkit.llm.recording.digest import Normalised, short_hash
from drillkit.llm.recording.placeholders import Placeholders
from drillkit.llm.recording.upstream import Upstream
from drillkit.llm.recording.vectors import pack_all, unpack
from drillkit.records.calls import Source
from drillkit.scenario.keys.models import Model, Served

InFlight = dict[Key, asyncio.Task[None]]
Fetch = Callable[[Upstream, list[Key]], Coroutine[Any, Any, list[Recording]]]

_EXCERPT_LENGTH = 160


@dataclass(frozen=True)
class Recorder:
    name: str
    served: Served
    cassette: Cassette
    in_flight: InFlight
    """Shared by the models that share the cassette."""
    upstream: Upstream
    offline: str | None
    redact: Callable[[str], str]

    async def answer(
        self, model: Model, question: Question, own: Normalised, variant: int
    ) -> SourcedAnswer:
        key = self._key(own.digest, variant, question.model)

        async def fetch(upstream: Upstream, _: list[Key]) -> list[Recording]:
            api = model_apis()[model.api or question.api]
            path = _path(api.upstream_path, key, question.query)
            body = api.write_request(question, key.model)
            try:
                answer = await upstream.post(
                    path,
                    lambda x: {**question.headers, **api.upstream_headers(x)},
                    body,
                    api.read_reply,
                )
            except Refused as refused:
                return [self._refusal(key, own.last_text, refused, own.placeholders)]
            return [self._recording(key, own.last_text, answer=own.placeholders.hide(answer))]

        source = await self._obtain(lambda: [key], fetch)
        answer = self._recorded(key, own.placeholders).answer
        if answer is None:
            raise Unanswered(f"the recording {key.digest} of model {self.name} is not an answer")
        return SourcedAnswer(own.placeholders.restore(answer), source, own.digest, variant)

    async def embed(
        self,
        endpoint: Embeddings,
        request: EmbeddingRequest,
        normalised: Sequence[str],
        placeholders: Placeholders,
    ) -> Embedded:
        def key_of(content: object) -> Key:
            return self._key(
                short_hash(json.dumps([content, request.dimensions])), 0, request.model
            )

        keys = list(map(key_of, normalised))
        # No single text can be blamed for a refusal, so it is recorded for the whole request.
        whole = key_of([list(normalised)])
        text_of = dict(zip(keys, request.texts, strict=True))
        excerpt_of = dict(zip(keys, normalised, strict=True))

        async def fetch(upstream: Upstream, missing: list[Key]) -> list[Recording]:
            texts = [text_of[key] for key in missing]
            try:
                vectors = await upstream.post(
                    _path(endpoint.upstream_path, whole, {}),
                    endpoint.upstream_headers,
                    endpoint.write_request(replace(request, model=whole.model, texts=texts)),
                    lambda reply: pack_all(endpoint.read_reply(reply), len(missing)),
                )
            except Refused as refused:
                return [self._refusal(whole, normalised[0], refused, placeholders)]
            return [
                self._recording(key, excerpt_of[key], vector=vector)
                for key, vector in zip(missing, vectors, strict=True)
            ]

        def wanted() -> list[Key]:
            return [whole] if whole in self.cassette.recordings else list(text_of)

        source = await self._obtain(wanted, fetch)
        vectors = {key: self._recorded(key, placeholders).vector or "" for key in wanted()}
        return Embedded([unpack(vectors[key]) for key in keys], source)

    def mixes_with(self, other: "Recorder", asked_for: str) -> bool:
        """Whether one would replay the other's answers, so that a swap would change nothing."""
        return (
            self.cassette is other.cassette
            and self.served.upstream != other.served.upstream
            and self._key("", 0, asked_for) == other._key("", 0, asked_for)
        )

    async def _obtain(self, wanted: Callable[[], list[Key]], fetch: Fetch) -> Source:
        source: Source = "cassette"
        while missing := [key for key in wanted() if key not in self.cassette.recordings]:
            task = next((self.in_flight[key] for key in missing if key in self.in_flight), None)
            if task is None:
                self._require_upstream()
                task, source = asyncio.create_task(self._record(missing, fetch)), "upstream"
                # If the asking life is killed, nobody may be left to hear of a failure.
                task.add_done_callback(lambda done: done.cancelled() or done.exception())
                self.in_flight.update(dict.fromkeys(missing, task))
            await asyncio.shield(task)
        return source

    async def _record(self, missing: list[Key], fetch: Fetch) -> None:
        try:
            self.cassette.add(await fetch(self.upstream, missing))
        except OSError as error:
            raise Unanswered(f"cannot record to {self.cassette.path}: {error.strerror}") from None
        finally:
            for key in missing:
                del self.in_flight[key]

    def _require_upstream(self) -> None:
        if self.served.upstream and not self.offline:
            return
        where = f" in {self.served.cassette}" if self.served.cassette else ""
        why = (
            f"its upstream may not be called: {self.offline}"
            if self.served.upstream
            else "it has no upstream to ask; give it one, and drill once to record"
        )
        raise Unanswered(f"model {self.name} has no recording of this request{where}, and {why}")

    def _key(self, digest: str, variant: int, asked_for: str) -> Key:
        given = self.served.parameters
        parameters = short_hash(json.dumps(given, sort_keys=True)) if given else ""
        return Key(digest, variant, self.served.name or asked_for, parameters)

    def _recording(self, key: Key, normalised: str, **result: Any) -> Recording:
        # Redacted before it is cut, since half of a secret would not be recognised.
        words = self.redact(normalised).split()[:_EXCERPT_LENGTH]
        excerpt = textwrap.shorten(" ".join(words), _EXCERPT_LENGTH, placeholder=" …")
        return Recording(**key._asdict(), excerpt=excerpt, **result)

    def _refusal(
        self, key: Key, normalised: str, refused: Refused, placeholders: Placeholders
    ) -> Recording:
        message = self.redact(placeholders.hide(Answer(text=str(refused))).text)
        refusal = Refusal(message=message, code=refused.code, status=refused.status)
        return self._recording(key, normalised, refusal=refusal)

    def _recorded(self, key: Key, placeholders: Placeholders) -> Recording:
        recording = self.cassette.recordings[key]
        if refusal := recording.refusal:
            message = placeholders.restore(Answer(text=refusal.message)).text
            raise Refused(message, refusal.code, refusal.status)
        return recording


def _path(template: str, key: Key, query: Mapping[str, str]) -> str:
    path, _, own = template.replace("{model}", quote(key.model, safe="")).partition("?")
    return f"{path}?{urlencode({**dict(parse_qsl(own)), **query})}".removesuffix("?")
