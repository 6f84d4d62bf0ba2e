"""The front of a stand-in for AWS: its variables, and whose request it has got."""

import re
from collections.abc import Collection
from pathlib import PurePath
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import unquote

from aiohttp import web
from multidict import CIMultiDict

from drillkit.common.errors import SetupError
from drillkit.runtimes.extras import Extra
from drillkit.services.aws.keys import AwsService
from drillkit.services.web import WebStandIn

if TYPE_CHECKING:
    from drillkit.services.aws.account import Account, Answer

Keys = TypeVar("Keys", bound=AwsService)

_KEY_ID, _SECRET = "drillkit", "drillkit-needs-no-key"
_SCOPE = re.compile(r"Credential=[^/]*/\d{8}/([a-z0-9-]+)/([a-z0-9-]+)/aws4_request")
_HOSTS_BY_SIGNING_NAME = {"bedrock": "bedrock-runtime", "ses": "email"}
_REGION_NAMES = ("AWS_DEFAULT_REGION", "AWS_REGION")
_OF_ONE_HOP = {"host", "expect", "connection", "transfer-encoding", "proxy-authorization"}
MOTO = Extra("aws", ("moto", "flask", "flask_cors", "py_partiql_parser"))


class AwsStandIn(WebStandIn[Keys]):
    async def start(self, workspace: PurePath) -> dict[str, str]:
        login = {"key_id": _KEY_ID, "secret": _SECRET, "region": self.spec.region}
        return await super().start(workspace) | login

    def variables(self, declared: Collection[str]) -> dict[str, str]:
        url = f"http://{self.site.host}:{self.port}"
        regions = _REGION_NAMES * set(_REGION_NAMES).isdisjoint(declared)
        return {
            **dict.fromkeys(
                ("AWS_ENDPOINT_URL", f"AWS_ENDPOINT_URL_{self.spec.kind.upper()}"), url
            ),
            **dict.fromkeys(regions, self.spec.region),
            "AWS_ACCESS_KEY_ID": _KEY_ID,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
        }

    async def answer(self, incoming: web.BaseRequest) -> web.StreamResponse:
        """`AWS_ENDPOINT_URL` leads every client here. Another service's goes on to its own host."""
        login = incoming.headers.get("Authorization", "")
        scope = _SCOPE.search(login or unquote(incoming.rel_url.raw_query_string))
        region, service = scope.groups() if scope else (self.spec.region, self.spec.kind)
        service = "bedrock" if login.startswith("Bearer ") else service
        host = f"{_HOSTS_BY_SIGNING_NAME.get(service, service)}.{region}.amazonaws.com"
        if service == self.spec.kind or incoming.host == host or not self.site.route:
            return await self.answer_own(incoming)
        onward = incoming.clone(rel_url=incoming.rel_url, scheme="https", host=host)
        response: web.StreamResponse = await self.site.route(onward)
        return response

    async def answer_own(self, incoming: web.BaseRequest) -> web.StreamResponse:
        raise NotImplementedError

    def call(
        self, account: "Account", incoming: web.BaseRequest, url: str, body: bytes
    ) -> "Answer":
        headers = ((x, y) for x, y in incoming.headers.items() if x.lower() not in _OF_ONE_HOP)
        try:
            return account.call(incoming.method, url, headers, body)
        except Exception as error:  # An error in its place could be swallowed, and pass.
            raise SetupError(
                f"moto, which stands behind {self.name}, cannot answer {incoming.method} "
                f"{incoming.path}: {type(error).__name__}: {error}"
            ) from None


def response_of(answer: "Answer", method: str) -> web.Response:
    own = {"status", *["content-length"] * (method != "HEAD")}  # HEAD has no body to measure.
    headers = CIMultiDict(each for each in answer.headers if each[0].lower() not in own)
    return web.Response(status=answer.status, headers=headers, body=answer.body)
