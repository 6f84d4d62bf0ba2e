"""One request to a model, from the moment that its reply is in flight."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace

from aiohttp import web

from drillkit.common.clocks import Clock
from drillkit.llm import entries
from drillkit.llm.conversation import Json, Refused, Unanswered
from drillkit.llm.declaration import Embeddings, model_apis
from drillkit.llm.formats import streams
from drillkit.llm.formats.reading import get
from drillkit.llm.overlap import Overlaps
from drillkit.llm.recording.digest import text_digest
from drillkit.llm.routing import Route, picked
from drillkit.llm.sizes import counted, embedding_tokens
from drillkit.llm.sources import Sources
from drillkit.llm.trial_model import Memory, TrialModel
from drillkit.records.calls import CallKind, ModelCall
from drillkit.records.points import PointKind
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
        route: Route,
    ) -> None:
        self._scenario, self._sources, self._ledger = scenario, sources, ledger
        self._exchange, self._route = exchange, route
        self._clock = Clock(ledger.started, time.time())
        serving = scenario.model_for if kind == "chat" else scenario.embedder_for
        self._name, served = serving(self._exchange.is_new)
        is_named = self._name in (scenario.models if kind == "chat" else scenario.embeddings)
        self._shown_name = served.name or (self._name if is_named else None)
        self._entry: Json = {"kind": kind, "model": self._name}

    async def chat(self, data: bytes, incoming: web.BaseRequest) -> web.StreamResponse:
        ledger, (name, model) = self._ledger, self._scenario.model_for(self._exchange.is_new)
        api_name, api = self._route.api_name, self._route.api
        # An API that borrows another's bodies, and so its questions, still calls its own upstream.
        model = model.model_copy(update={"api": model.api or api_name})
        stored = ledger.memory(f"{GATEWAY} store {api_name}", api.store) if api.store else None
        with reading():
            request = self._parse(data)
            request = request if stored is None else stored.resolve(request)
            question = api.read_request(request)
            choices = api.choices_wanted(request)
            is_streamed = get(request, "stream", False)
        if model.api == api_name:
            question = replace(
                question,
                headers=picked(incoming.headers, api.passed_headers),
                query=picked(incoming.query, api.passed_query),
            )
        self._entry |= entries.asked(question, self._clock)
        if ledger.trial.study and ledger.trial.study.mode in ("reads", "state"):
            overlaps = ledger.memory(f"{GATEWAY} overlaps", Overlaps)
            self._entry["alongside"] = await overlaps.wait(self._exchange.task)
        trial_model = TrialModel(
            name, model, api_name, ledger.trial, ledger.memory(GATEWAY, Memory)
        )
        question = trial_model.admit(question)
        with self._exchange.waiting_upstream():
            results = [
                await self._sources.answer(
                    name, model, question, self._clock, trial_model.asker(self._exchange.task)
                )
                for _ in range(choices)
            ]
        is_signed = question.wants_thinking or question.wants_signature
        answers = [trial_model.issue(counted(x.answer, question), is_signed) for x in results]
        reply = api.write_reply(request, self._shown_name or question.model, answers)
        for sourced, answer in zip(results, answers, strict=True):
            self._record(entries.answered(question, sourced, answer))
        if stored is not None:
            stored.keep(request, reply)
        if is_streamed:
            kind = api.stream_type(request) if callable(api.stream_type) else api.stream_type
            halves = streams.halves(api.write_stream(request, reply))
            return await self._stream(incoming, kind, *halves)
        return web.json_response(reply)

    async def embed(self, endpoint: Embeddings, data: bytes) -> web.Response:
        name, embedder = self._scenario.embedder_for(self._exchange.is_new)
        with reading():
            body = self._parse(data)
            request = endpoint.read_request(body)
        self._entry["prompt"] = entries.excerpt(str(request.texts[0]))
        upstream = _embeddings_of(embedder.api) if embedder.api else endpoint
        with self._exchange.waiting_upstream():
            embedded = await self._sources.embed(name, embedder, upstream, request, self._clock)
        tokens = embedding_tokens(request.texts)
        digest = text_digest("\n".join(map(str, request.texts)), self._clock)
        self._record({"source": embedded.source, "question": digest, "tokens": tokens})
        shown_name = self._shown_name or request.model
        return web.json_response(endpoint.write_reply(body, shown_name, embedded.vectors, tokens))

    def fail(self, error: Refused | Unanswered) -> web.Response:
        self._record(entries.failed(error, self._name))
        refusal = error if isinstance(error, Refused) else Refused(f"drillkit: {error}")
        api = self._route.api
        headers = {"x-should-retry": "false", **api.error_headers(refusal)}
        return web.json_response(api.write_error(refusal), status=refusal.status, headers=headers)

    def _parse(self, data: bytes) -> Json:
        request = self._route.parse(data)
        self._entry["asked_for"] = get(request, "model", "")
        return request

    def _record(self, outcome: Json) -> None:
        self._exchange.record(ModelCall(**self._entry | outcome))

    async def _stream(
        self, incoming: web.BaseRequest, content_type: str, first: bytes, second: bytes
    ) -> web.StreamResponse:
        # Chunked, a stream that is cut raises in the client. Otherwise it would seem complete,
        # and an agent would run the half of a call that it had.
        response = web.StreamResponse(headers={"Content-Type": content_type})
        if incoming.version >= (1, 1):
            response.enable_chunked_encoding()
        else:
            response.content_length = len(first) + len(second)
        await response.prepare(incoming)
        await response.write(first)
        await self._exchange.reach(PointKind.STREAMING)
        await response.write_eof(second)
        return response


def _embeddings_of(api: str) -> Embeddings:
    for endpoint in model_apis()[api].endpoints:
        if isinstance(endpoint, Embeddings):
            return endpoint
    raise Unanswered(f"the {api} API has no embeddings; give the embedding model another `api`")


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """A request that cannot be read is the target's fault, and not drillkit's."""
    try:
        yield
    except ValueError as error:
        raise Refused(str(error)) from None
