"""Calls a real model: with its own key only, with retries, and no more often than allowed."""

import asyncio
import ipaddress
import json
import os
import urllib.request
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar
from urllib.parse import urlsplit

import aiohttp
import tenacity

from drillkit.llm.conversation import Json, Refused, Unanswered
from drillkit.llm.formats.reading import parse_object
from drillkit.llm.recording.placeholders import REDACTED
from drillkit.llm.recording.volatile import SHORTEST_SECRET
from drillkit.scenario.keys.models import Served
from drillkit.services.retry_after import seconds_in

T = TypeVar("T")

ATTEMPTS = 4
_LONGEST_WAIT_SECONDS = 120
_BACKOFF = tenacity.wait_exponential(0.5) + tenacity.wait_random(0, 0.25)
_TIMEOUT = aiohttp.ClientTimeout(total=600, sock_connect=10)
_TRANSIENT = (408, 409, 429)
_REFUSALS = (400, 413, 422)
_LONGEST_MESSAGE = 2000


class _Transient(Exception):
    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Upstream:
    def __init__(
        self, name: str, served: Served, sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    ) -> None:
        self.calls = 0
        self._served, self._sleep = served, sleep
        self._title = f"the upstream of model {name} ({served.upstream})"

    async def post(
        self,
        path: str,
        headers: Callable[[str | None], Mapping[str, str]],
        body: Json,
        read: Callable[[Json], T],
    ) -> T:
        """`read` raises ValueError for a reply that makes no sense."""
        url, key = f"{self._served.upstream}{path}", self._key()
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(_Transient),
            stop=tenacity.stop_after_attempt(ATTEMPTS) | self._stop_at_cap(),
            wait=_wait,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            text: str = await retrying(
                self._post_once, url, headers(key), body | self._served.parameters, key
            )
        except _Transient as error:
            is_capped = self.calls >= self._served.max_calls
            cap = f", and max_calls ({self.calls}) allows no more tries" if is_capped else ""
            raise Unanswered(f"{self._title} {error}{cap}") from None
        try:
            return read(parse_object(text))
        except ValueError as error:
            raise Unanswered(f"{self._title} sent a reply that cannot be read: {error}") from None

    def _key(self) -> str | None:
        if not (variable := self._served.key_env):
            return None
        key = os.environ.get(variable, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise Unanswered(
                f"this request is not recorded, and {self._title} needs the key in {variable}, "
                f"which {'holds characters that no key has' if key else 'is not set'}"
            )
        return key

    def _stop_at_cap(self) -> tenacity.stop.stop_base:
        return tenacity.stop_after_attempt(self._served.max_calls - self.calls)

    async def _post_once(
        self, url: str, headers: Mapping[str, str], body: Json, key: str | None
    ) -> str:
        if self.calls >= self._served.max_calls:
            raise Unanswered(
                f"{self._title} has had the {self.calls} calls that max_calls allows in one drill; "
                "raise it, or drill again to go on from the cassette"
            )
        self.calls += 1
        try:
            async with aiohttp.request(
                "POST",
                url,
                json=body,
                headers=headers,
                allow_redirects=False,  # The key is for this address only.
                proxy=proxy_for(url),
                timeout=_TIMEOUT,
            ) as response:
                text = (await response.read()).decode(errors="replace")
        except (aiohttp.ClientError, TimeoutError) as error:
            # The text of other errors can hold a proxy's login or the request's headers.
            cause = error if isinstance(error, aiohttp.ClientConnectorError) else None
            raise _Transient(f"did not answer: {cause or type(error).__name__}") from None
        if key and len(key) >= SHORTEST_SECRET:
            text = text.replace(key, REDACTED)
        if response.status != 200:
            raise self._failure(response.status, text, response.headers.get("Retry-After", ""))
        return text

    def _failure(self, status: int, text: str, retry_after: str) -> Exception:
        message, code = _read_error(text)
        if status in _REFUSALS:
            return Refused(message, code, status)
        if status in (401, 403):  # Providers quote a part of the key that they turn down.
            variable = self._served.key_env
            remedy = f"check the key in {variable}" if variable else "name its key under key_env"
            return Unanswered(f"{self._title} answered {status}; {remedy}")
        cause = f"answered {status}: {message}" if message else f"answered {status}"
        if status < 500 and status not in _TRANSIENT:
            return Unanswered(f"{self._title} {cause}")
        seconds = seconds_in(retry_after)
        if seconds is not None and seconds > _LONGEST_WAIT_SECONDS:
            return Unanswered(f"{self._title} asks for a wait of {seconds:.0f} s; it {cause}")
        return _Transient(cause, seconds)


def proxy_for(url: str) -> str | None:
    """aiohttp's own `trust_env` would also send the logins in ~/.netrc."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        is_loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = host.rpartition(".")[2] == "localhost"
    if is_loopback or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(parts.scheme)


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked = error.retry_after if isinstance(error, _Transient) else None
    return _BACKOFF(state) if asked is None else asked


def _read_error(text: str) -> tuple[str, str | None]:
    """The message and code of an error, in the shapes that providers give it."""
    try:
        body = json.loads(text)
    except ValueError:
        body = text
    match body:
        case {"error": {"message": str(message), "code": str(code)}}:
            return message[:_LONGEST_MESSAGE], code
        case {"error": {"message": str(said)} | str(said)} | {"message": str(said)}:
            return said[:_LONGEST_MESSAGE], None
    return text.strip()[:_LONGEST_MESSAGE], None
