"""The stand-in for model providers: its endpoints."""

import re

from aiohttp import web

from drillkit.llm.apis import APIS, messages
from drillkit.llm.conversation import Refused, Unanswered
from drillkit.llm.formats import embeddings, listing
from drillkit.llm.formats.bodies import parse_object
from drillkit.llm.handler import Handler, reading
from drillkit.llm.sizes import question_tokens
from drillkit.llm.sources import Sources
from drillkit.records.calls import CallKind
from drillkit.scenario.schema import Scenario
from drillkit.services.http.stand_in import WebStandIn, origin_of, read_body
from drillkit.services.site import Site

_UP_TO_V1 = re.compile(r"^(/\w+)?/v1")  # Some providers put a name of their own before it.
_API_AT = {wire.PATH: api for api, wire in APIS.items()}
_COUNT_TOKENS = f"{messages.PATH}/count_tokens"


class Gateway(WebStandIn):
    def __init__(self, scenario: Scenario, sources: Sources, site: Site) -> None:
        super().__init__(site)
        self._scenario, self._sources = scenario, sources

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        ledger, origin = self._site.ledger, origin_of(incoming)

        async def begin(kind: CallKind) -> Handler:
            exchange = await ledger.ask(kind, origin)
            return Handler(self._scenario, self._sources, ledger, exchange, kind)

        method, path = incoming.method, _UP_TO_V1.sub("", incoming.path).rstrip("/")
        try:
            data = await read_body(incoming)
        except web.RequestPayloadError:
            data = b""

        # Listing and counting ask no model, so they have no kill point and no record.
        if method == "GET" and (listed := listing.write_reply(path, self._scenario)):
            return web.json_response(listed)
        if (method, path) == ("POST", _COUNT_TOKENS):
            try:
                return _count_tokens(data)
            except (Refused, Unanswered) as error:
                return (await begin("chat")).fail(error, "messages")

        handler = await begin("embedding" if path == embeddings.PATH else "chat")
        try:
            if method == "POST" and path in _API_AT:
                return await handler.chat(_API_AT[path], data, incoming)
            if (method, path) == ("POST", embeddings.PATH):
                return await handler.embed(data)
            raise Unanswered(f"the gateway has no endpoint {method} {incoming.rel_url.raw_path}")
        except (Refused, Unanswered) as error:
            is_anthropic = path.startswith(messages.PATH) or "anthropic-version" in incoming.headers
            return handler.fail(error, "messages" if is_anthropic else "chat")


def _count_tokens(data: bytes) -> web.Response:
    with reading():
        question = messages.read_request(parse_object(data.decode()))
    return web.json_response({"input_tokens": question_tokens(question)})
