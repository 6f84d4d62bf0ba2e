"""One request to a model, from the moment that its reply is in flight."""

import contextlib
import time
from collections.abc import Iterator

from aiohttp import web

from drillkit.llm import entries
from drillkit.llm.apis import APIS, chat
from drillkit.llm.conversation import Json, Refused, Unanswered
from drillkit.llm.formats import embeddings, streams
from drillkit.llm.formats.bodies import get, parse_object
from drillkit.llm.overlap import Overlaps
from drillkit.llm.recording.digest import text_digest
from drillkit.llm.sizes import counted, embedding_tokens
from drillkit.llm.sources import Sources
from drillkit.llm.stored import StoredResponses
from drillkit.llm.trial_model import Memory, TrialModel
from drillkit.records.calls import CallKind, ModelCall
from drillkit.records.clocks import Clock
from drillkit.records.points import PointKind
from drillkit.scenario.models import Api
from drillkit.scenario.schema import GATEWAY, Scenario
from drillkit.services.ledger import Exchange, Ledger


class Handler:
    def __init__(
        self,
        scenario: Scenario,
        sources: Sources,
        ledger: Ledger,
        exchange: Exchange,
        kind: CallKind,
    ) -> None:
        self._scenario, self._sources, self._ledger = scenario, sources, ledger
        self._exchange = exchange
        self._clock = Clock(ledger.started, time.time())
        serving = scenario.model_for if kind == "chat" else scenario.embedder_for
        self._name, served = serving(self._exchange.is_new)
        is_named = self._name in (scenario.models if kind == "chat" else scenario.embeddings)
        self._shown_name = served.name or (self._name if is_named else None)
        self._entry: Json = {"kind": kind, "model": self._name}

    async def chat(self, api: Api, data: bytes, incoming: web.BaseRequest) -> web.StreamResponse:
        ledger, (name, model) = self._ledger, self._scenario.model_for(self._exchange.is_new)
        stored = ledger.memory(f"{GATEWAY} responses", StoredResponses)
        with reading():
            request = self._parse(data)
            request = stored.resolve(request) if api == "responses" else request
            question = APIS[api].read_request(request)
            choices = chat.choices_wanted(request) if api == "chat" else 1
            is_streamed = get(request, "stream", False)
            options = get(request, "stream_options", Json())
        self._entry |= entries.asked(question, self._clock)
        if ledger.trial.study and ledger.trial.study.mode in ("reads", "state"):
            overlaps = ledger.memory(f"{GATEWAY} overlaps", Overlaps)
            self._entry["alongside"] = await overlaps.wait(self._exchange.task)
        trial_model = TrialModel(name, model, api, ledger.trial, ledger.memory(GATEWAY, Memory))
        question = trial_model.admit(question)
        with self._exchange.waiting_upstream():
            results = [
                await self._sources.answer(
                    name, model, question, self._clock, trial_model.pick_variant
                )
                for _ in range(choices)
            ]
        answers = [
            trial_model.issue(counted(sourced.answer, question), question.wants_thinking)
            for sourced in results
        ]
        reply = APIS[api].write_reply(request, self._shown_name or question.model, answers)
        for sourced, answer in zip(results, answers, strict=True):
            self._record(entries.answered(question, sourced, answer))
        if api == "responses":
            stored.keep(request, reply)
        if is_streamed:
            return await self._stream(incoming, *streams.halves(api, reply, options))
        return web.json_response(reply)

    async def embed(self, data: bytes) -> web.Response:
        name, embedder = self._scenario.embedder_for(self._exchange.is_new)
        with reading():
            request = embeddings.read_request(self._parse(data))
        self._entry["prompt"] = entries.excerpt(str(request.texts[0]))
        with self._exchange.waiting_upstream():
            embedded = await self._sources.embed(
                name, embedder, request.model, request.texts, request.dimensions, self._clock
            )
        tokens = embedding_tokens(request.texts)
        digest = text_digest("\n".join(map(str, request.texts)), self._clock)
        self._record({"source": embedded.source, "question": digest, "tokens": tokens})
        shown_name = self._shown_name or request.model
        return web.json_response(
            embeddings.write_reply(request, shown_name, embedded.vectors, tokens)
        )

    def fail(self, error: Refused | Unanswered, api: Api) -> web.Response:
        self._record(entries.failed(error, self._name))
        refusal = error if isinstance(error, Refused) else Refused(f"drillkit: {error}")
        body = APIS[api].write_error(refusal)
        return web.json_response(body, status=refusal.status, headers={"x-should-retry": "false"})

    def _parse(self, data: bytes) -> Json:
        request = parse_object(data.decode())
        self._entry["asked_for"] = get(request, "model", "")
        return request

    def _record(self, outcome: Json) -> None:
        self._exchange.record(ModelCall(**self._entry | outcome))

    async def _stream(
        self, incoming: web.BaseRequest, first: bytes, second: bytes
    ) -> web.StreamResponse:
        # Chunked, a stream that is cut raises in the client. Otherwise it would seem complete,
        # and an agent would run the half of a call that it had.
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream; charset=utf-8"})
        if incoming.version >= (1, 1):
            response.enable_chunked_encoding()
        else:
            response.content_length = len(first) + len(second)
        await response.prepare(incoming)
        await response.write(first)
        await self._exchange.reach(PointKind.STREAMING)
        await response.write_eof(second)
        return response


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """A request that cannot be read is the target's fault, and not drillkit's."""
    try:
        yield
    except ValueError as error:
        raise Refused(str(error)) from None
