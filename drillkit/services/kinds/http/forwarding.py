"""Passes requests on to the user's own fake or sandbox, and reads from its replies what it did."""

import uuid

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, MultiMapping
from yarl import URL

from drillkit.common.errors import SetupError
from drillkit.records.attempts import Disposition
from drillkit.scenario.templates import as_text, field_of
from drillkit.services.bodies import read_whole
from drillkit.services.content import content_of
from drillkit.services.kinds.http.keys import HttpService
from drillkit.services.kinds.http.request import Request
from drillkit.services.kinds.http.service import key_scope
from drillkit.services.ledger import Applied, Ledger

_TIMEOUT = aiohttp.ClientTimeout(total=30)
_OF_ONE_HOP = {
    *("connection", "expect", "host", "keep-alive", "transfer-encoding", "upgrade"),
    *("accept-encoding", "content-encoding", "content-length"),
    *("proxy-authorization", "proxy-connection"),
}


class Forwarder:
    """For one trial."""

    def __init__(self, name: str, spec: HttpService, ledger: Ledger) -> None:
        self._name, self._spec = name, spec
        self._base = spec.forward or "http://{}:{}".format(*ledger.holdings[spec.forward_to or ""])
        self._salt = uuid.uuid4()
        self._by_key: dict[tuple[str, ...], tuple[Request, str | None]] = {}

    async def pass_on(
        self,
        incoming: web.BaseRequest,
        data: bytes,
        request: Request,
        is_read: bool,
        applied: Applied,
    ) -> web.Response:
        headers = _passed(incoming.headers)
        if key := headers.get(self._spec.idempotency_header):
            # A sandbox outlasts the trial, and must not know its keys from the one before.
            own = ascii((key, request.host))
            headers[self._spec.idempotency_header] = str(uuid.uuid5(self._salt, own))
        url = URL(self._base + incoming.rel_url.raw_path_qs, encoded=True)
        try:
            async with aiohttp.request(
                request.method,
                url,
                headers=headers,
                data=data or None,
                allow_redirects=False,
                timeout=_TIMEOUT,
            ) as reply:
                body = await read_whole(reply.content, f"a reply from {self._base}")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise SetupError(
                f"the service {self._name} forwards to {self._base}, which did not answer "
                f"({type(error).__name__})"
            ) from None
        named = None if is_read else field_of(content_of(body), "id")
        created = None if named is None else as_text(named)
        await applied(
            Disposition.READ if is_read else self._judge(request, reply.status, created), created
        )
        headers = _passed(reply.headers)
        if request.method == "HEAD" and "Content-Length" in reply.headers:
            headers["Content-Length"] = reply.headers[
                "Content-Length"
            ]  # It has no body to measure.
        return web.Response(status=reply.status, body=body, headers=headers)

    def _judge(self, request: Request, status: int, created: str | None) -> Disposition:
        """A key counts as honoured only if the scenario says so and the reply bears that out."""
        scope = key_scope(self._spec, request)
        first = self._by_key.get(scope)
        if status >= 400:
            return (
                Disposition.KEY_CONFLICT if first and first[0] != request else Disposition.REJECTED
            )
        if scope:
            self._by_key.setdefault(scope, (request, created))
        return Disposition.REPLAYED if first == (request, created) else Disposition.APPLIED


def _passed(headers: MultiMapping[str]) -> CIMultiDict[str]:
    return CIMultiDict(
        (name, value) for name, value in headers.items() if name.lower() not in _OF_ONE_HOP
    )
