"""The stand-in for model providers: it hands each request to what its endpoint is for."""

from aiohttp import web

from drillkit.llm.conversation import Refused, Unanswered
from drillkit.llm.declaration import Chat, Embeddings, Listing, Lookup, TokenCount
from drillkit.llm.handler import Handler, reading
from drillkit.llm.routing import Route, find_route
from drillkit.llm.sizes import question_tokens
from drillkit.llm.sources import Sources
from drillkit.records.calls import BUILT_IN, CallKind
from drillkit.scenario.schema import GATEWAY, Scenario
from drillkit.services.site import Site
from drillkit.services.web import WebStandIn, origin_of, read_body


class Gateway(WebStandIn[None]):
    def __init__(self, scenario: Scenario, sources: Sources, site: Site) -> None:
        super().__init__(GATEWAY, None, site)
        self._scenario, self._sources = scenario, sources

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        ledger, origin = self.site.ledger, origin_of(incoming)
        route = find_route(incoming.method, incoming.path, incoming.headers, incoming.query)
        endpoint = route.endpoint

        async def begin() -> Handler:
            kind: CallKind = "embedding" if isinstance(endpoint, Embeddings) else "chat"
            exchange = await ledger.ask(kind, origin)
            return Handler(self._scenario, self._sources, ledger, exchange, kind, route)

        try:
            data = await read_body(incoming)
        except web.RequestPayloadError:
            data = b""

        # These ask no model, so they have no kill point and no record.
        if isinstance(endpoint, Listing):
            return web.json_response(endpoint.write_reply(self._model_names(route)))
        if isinstance(endpoint, Lookup | TokenCount):
            try:
                with reading():
                    request = route.parse(data)
                    if isinstance(endpoint, Lookup):
                        return web.json_response(endpoint.write_reply(request))
                    question = route.api.read_request(request)
                return web.json_response(endpoint.write_reply(question_tokens(question)))
            except (Refused, Unanswered) as error:
                return (await begin()).fail(error)

        handler = await begin()
        try:
            if isinstance(endpoint, Chat):
                return await handler.chat(data, incoming)
            if isinstance(endpoint, Embeddings):
                return await handler.embed(endpoint, data)
            asked = f"{incoming.method} {incoming.rel_url.raw_path}"
            raise Unanswered(f"the gateway has no endpoint {asked}")
        except (Refused, Unanswered) as error:
            return handler.fail(error)

    def _model_names(self, route: Route) -> list[str]:
        if "model" in route.in_path:
            return [route.in_path["model"]]  # Any name is served.
        served = [*self._scenario.models.items(), *self._scenario.embeddings.items()]
        return list(dict.fromkeys(each.name or key for key, each in served)) or [BUILT_IN]
