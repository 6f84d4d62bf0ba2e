"""The target's HTTP proxy. It leads to the stand-ins and nowhere else."""

from aiohttp import web

from drillkit.world.http import WebStandIn, listen_for_http
from drillkit.world.site import Site


async def start_proxy(site: Site, stand_ins: list[WebStandIn]) -> str:
    hosts = [site.host, "localhost"] if site.host == "127.0.0.1" else [site.host]
    routes = {f"{host}:{each.port}": each for each in stand_ins for host in hosts}

    async def route(request: web.BaseRequest) -> web.StreamResponse:
        tunnel = request.method == "CONNECT"
        address = request.raw_path if tunnel else f"{request.url.host}:{request.url.port}"
        if address in routes and not tunnel:
            return await routes[address].answer(request)
        site.ledger.refuse(address)
        reason = f"drillkit refused {address}: the scenario does not declare it"
        refusal = web.Response(status=403, text=reason)
        refusal.force_close()
        return refusal

    return f"http://{site.host}:{await listen_for_http(site, route)}"
