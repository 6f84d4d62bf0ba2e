"""Sends a client's requests, and keeps what the replies teach it: values and cookies."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
from pydantic import JsonValue
from yarl import URL

from drillkit.common.wording import brief, listing, shortened
from drillkit.redact import is_secret_variable, secrets_in
from drillkit.scenario.keys.server import REPLY, Request, Server
from drillkit.scenario.templates import as_text, expand, field_of, fill, references
from drillkit.services.bodies import chunks_of, read_whole
from drillkit.services.content import content_of
from drillkit.target.events import events_in, is_a_stream

_MOST_REDIRECTS = 10
_REDIRECTS_AS_GET = (HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.FOUND, HTTPStatus.SEE_OTHER)
_REDIRECTS = (*_REDIRECTS_AS_GET, HTTPStatus.TEMPORARY_REDIRECT, HTTPStatus.PERMANENT_REDIRECT)
_SITE = URL("https://localhost")
"""Where cookies are taken to come from, so that they outlast an address and may be `Secure`."""
_SHORTEST_CREDENTIAL = 12


class LetDown(Exception):
    """The message follows the server's name."""


class Reply(NamedTuple):
    request: str
    status: int
    body: JsonValue
    """Of a stream, the event that it was read until, or else all events."""
    is_whole_stream: bool = False
    is_an_error: bool = False
    """The body is a stream's event named `error`."""
    missed: tuple[str, ...] = ()
    """The captures that it had no value for."""

    @property
    def is_ok(self) -> bool:
        return self.status < HTTPStatus.BAD_REQUEST and not self.is_an_error


class Exchange:
    """It lasts for a trial, as a client outlasts its server."""

    def __init__(self, spec: Server, offers: Mapping[str, str]) -> None:
        self._spec, self._offers = spec, offers
        self._replied: dict[str, JsonValue] = {}
        self._captured: dict[str, JsonValue] = {}
        self._cookies = aiohttp.CookieJar(quote_cookie=False)
        self.credentials: set[str] = set()
        """The tokens and cookies that the server has handed out."""

    @contextlib.asynccontextmanager
    async def connected_to(self, host: str, port: int) -> AsyncIterator[None]:
        self._own_hosts = {"localhost", "127.0.0.1", host}
        self._own_ports = {None, self._spec.port, port}
        async with aiohttp.ClientSession(
            f"http://{host}:{port}",
            headers={"Host": f"localhost:{self._spec.port}"},
            timeout=aiohttp.ClientTimeout(),
            # A connection that is used again would be retried, unseen, if it broke.
            connector=aiohttp.TCPConnector(force_close=True),
            cookie_jar=aiohttp.DummyCookieJar(),
        ) as self._session:
            yield

    async def send(self, request: Request) -> Reply:
        wanted = set(request.capture)
        try:
            reply = await self._follow(request, wanted)
        except aiohttp.ClientResponseError:  # Its words may quote half of a secret.
            raise LetDown(f"answered {request.title} with no valid HTTP head") from None
        except aiohttp.ClientError:
            raise LetDown(f"dropped the connection during {request.title}") from None
        except ValueError as error:  # such as a captured line break in a header
            raise LetDown(f"gave a value that {request.title} cannot carry: {error}") from None
        return reply._replace(missed=tuple(sorted(wanted)))

    def can_fill(self, template: JsonValue) -> bool:
        return all(self._look_up(name) is not None for name in references(template))

    @property
    def memory(self) -> object:
        return dict(self._replied), dict(self._captured), [str(each) for each in self._cookies]

    def remember(self, body: JsonValue) -> None:
        """A field keeps its first value, so that a later `id` does not hide the job's."""
        if isinstance(body, dict):
            self._replied = body | {k: v for k, v in self._replied.items() if v is not None}

    def in_words(self, reply: Reply) -> str:
        """Credentials go before the text is cut short, since half of one would not be found."""
        text = brief(reply.body, 100_000)
        for each in sorted({*self.credentials, *secrets_in(reply.body)}, key=len, reverse=True):
            text = text.replace(each, "[redacted]")
        return f"answered {reply.request} with {reply.status} {shortened(text, 200)}"

    async def _follow(self, request: Request, wanted: set[str]) -> Reply:
        """Each capture that it finds is `wanted` no more."""
        method, url, body = request.verb, self._url_of(request), self._body_of(request)
        own = self._headers_of(request)
        for _ in range(_MOST_REDIRECTS):
            headers = self._with_cookies(own, url)
            async with self._session.request(
                method, url, headers=headers, allow_redirects=False, **body
            ) as response:
                self._read_head(request, response, wanted)
                if (onward := self._redirect_of(response, url)) is None:
                    return await self._read(request, response, wanted)
                url = onward
                if response.status in _REDIRECTS_AS_GET:
                    method, body = "GET", {}
        raise LetDown(f"redirected {request.title} {_MOST_REDIRECTS} times")

    def _with_cookies(self, headers: dict[str, str], url: URL) -> dict[str, str]:
        """They go back as they came. aiohttp would put a value such as `a/b=` in quotes."""
        kept = self._cookies.filter_cookies(_SITE.join(url)).values()
        pairs = [*(f"{x.key}={x.coded_value}" for x in kept), headers.get("Cookie", "")]
        return headers | ({"Cookie": "; ".join(filter(None, pairs))} if kept else {})

    def _url_of(self, request: Request) -> URL:
        link, rest = "", request.path
        if rest.startswith("${"):  # an address that the server gave, as in `Location`
            reference, _, rest = rest.partition("}")
            link = as_text(fill(reference + "}", self._value))
        path = link + expand(rest, lambda name: quote(as_text(self._value(name)), safe=""))
        return _on_the_server(_SITE.join(URL(path)) if link else URL(f"{_SITE}{path}"))

    def _body_of(self, request: Request) -> dict[str, Any]:
        if request.form is None:
            return {"json": fill(request.body, self._value)}
        fields = ((name, text) for name, texts in request.form.items() for text in texts)
        return {"data": [(name, as_text(fill(text, self._value))) for name, text in fields]}

    def _headers_of(self, request: Request) -> dict[str, str]:
        """Those of the server are left out until a reply has given their values."""
        usual = {name: text for name, text in self._spec.headers.items() if self.can_fill(text)}
        texts = {k.title(): v for each in (usual, request.headers) for k, v in each.items()}
        for name, text in texts.items():
            if is_secret_variable(name.replace("-", "_")):
                given = (x for x in references(text) if x not in self._offers)
                self._keep_secret(*map(self._value, given))
        return {name: as_text(fill(text, self._value)) for name, text in texts.items()}

    def _redirect_of(self, response: aiohttp.ClientResponse, url: URL) -> URL | None:
        """The client goes to no other host than the target."""
        if response.status not in _REDIRECTS or "Location" not in response.headers:
            return None
        onward = _SITE.join(url).join(URL(response.headers["Location"]))
        is_own = onward.host in self._own_hosts and onward.explicit_port in self._own_ports
        return _on_the_server(onward) if is_own else None

    def _read_head(
        self, request: Request, response: aiohttp.ClientResponse, wanted: set[str]
    ) -> None:
        self._cookies.update_cookies(response.cookies, _SITE.with_path(response.url.path))
        fresh = {name: each.value for name, each in response.cookies.items()}
        self._keep_secret(*fresh.values())
        # A server need not set a cookie again that its client still has.
        cookies = {each.key: each.value for each in self._cookies} | fresh
        for name, source in request.capture.items() if response.ok else ():
            if value := response.headers.get(source.header or "", cookies.get(source.cookie or "")):
                self._capture(name, value, source.header or "")
                wanted.discard(name)

    async def _read(
        self, request: Request, response: aiohttp.ClientResponse, wanted: set[str]
    ) -> Reply:
        whose, wanted = f"the server's reply to {request.title}", wanted if response.ok else set()
        reply = Reply(request.title, response.status, None)
        if not is_a_stream(response.content_type):
            body = content_of(await read_whole(response.content, whose))
            self._capture_fields(request, body, wanted)
            return reply._replace(body=body)
        events: list[JsonValue] = []
        # A kill may cut the stream, and what has come by then may be the way to recover.
        async for event in events_in(chunks_of(response.content, whose), response.content_type):
            self._capture_fields(request, event, wanted)
            if any(fits(event, pattern) for pattern in request.until):
                return reply._replace(body=event)
            if fits(event, {"event": "error"}):
                return reply._replace(body=event, is_an_error=True)
            events.append(event)
        return reply._replace(body=events, is_whole_stream=True)

    def _capture_fields(self, request: Request, body: JsonValue, wanted: set[str]) -> None:
        for name, source in request.capture.items():
            is_the_event = source.when is None or fits(body, source.when)
            value = field_of(body, source.field) if source.field and is_the_event else None
            if name in wanted and value is not None:
                self._capture(name, value, source.field or "")
                wanted.remove(name)

    def _capture(self, name: str, value: JsonValue, source: str) -> None:
        self._captured[name] = value
        if any(is_secret_variable(x.replace("-", "_")) for x in (name, source.split(".")[-1])):
            self._keep_secret(value)

    def _keep_secret(self, *values: JsonValue) -> None:
        texts = (each for each in values if isinstance(each, str))
        self.credentials.update(each for each in texts if len(each) >= _SHORTEST_CREDENTIAL)

    def _look_up(self, name: str) -> JsonValue:
        if name in self._captured:
            return self._captured[name]
        return self._offers.get(name) or field_of({REPLY: self._replied}, name)

    def _value(self, name: str) -> JsonValue:
        if (value := self._look_up(name)) is None:
            fields = f"the fields {listing(list(self._replied), 12)}" if self._replied else "none"
            raise LetDown(f"gave no value for ${{{name}}}; its replies hold {fields}")
        return value


def _on_the_server(url: URL) -> URL:
    return URL.build(
        path="/" + url.raw_path.lstrip("/"), query_string=url.raw_query_string, encoded=True
    )


def fits(value: JsonValue, pattern: JsonValue) -> bool:
    """An object fits if it has the pattern's fields, and a list if it has its items."""
    if isinstance(pattern, dict) and isinstance(value, dict):
        return all(key in value and fits(value[key], part) for key, part in pattern.items())
    if isinstance(pattern, list) and isinstance(value, list) and pattern:
        return all(any(fits(item, part) for item in value) for part in pattern)
    return value == pattern
