"""The stand-in for model providers: from the wire to the ledger and back."""

from aiohttp import web

from drillkit.records.calls import CallEnding, ModelCall
from drillkit.scenario.schema import Scenario
from drillkit.world.http import WebStandIn, origin_of
from drillkit.world.models.sources import Sources
from drillkit.world.site import Site


class Gateway(WebStandIn):
    def __init__(self, scenario: Scenario, sources: Sources, site: Site) -> None:
        super().__init__(site)
        self._scenario, self._sources = scenario, sources

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        exchange = self._site.ledger.ask("chat", origin_of(incoming))
        name, _ = self._scenario.model_for(exchange.is_new)
        problem = f"the gateway has no endpoint {incoming.method} {incoming.path}"
        exchange.record(ModelCall(model=name, ending=CallEnding.UNANSWERED, problem=problem))
        return web.json_response({"error": {"message": problem}}, status=400)
