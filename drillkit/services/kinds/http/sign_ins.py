"""Whom each token was issued to. A token is new in each run, so it says nothing by itself."""

import base64
import contextlib
import re
from collections.abc import Iterator

from aiohttp import BasicAuth
from pydantic import JsonValue

from drillkit.scenario.templates import as_text
from drillkit.services.content import body_of, content_of
from drillkit.services.kinds.http.request import Item, Request

_ISSUING = re.compile(r"(token|tokens|login|auth|oauth2?|refresh)/?$", re.IGNORECASE)
_TOKEN = re.compile(r"((access|refresh|id|auth)[-_]?)?token", re.IGNORECASE)
_NAMING = ("client_id", "username", "audience", "resource", "account_id", "tenant", "tenant_id")
_ASSERTIONS = ("assertion", "client_assertion")


class SignIns:
    """For one trial and all its services, since one may issue what another takes."""

    def __init__(self) -> None:
        self._holders: dict[str, Item] = {}

    def note(self, request: Request, reply: bytes, content_type: str) -> None:
        fields = request.query | request.fields
        if "grant_type" not in fields and not _ISSUING.search(request.path):
            return
        holder = _asker(request)
        if refreshed := as_text(fields.get("refresh_token") or ""):
            # One that this trial did not issue is itself what tells the account.
            first = self._holders.get(refreshed) or holder | {"refresh_token": refreshed}
            holder = {name: holder.get(name, value) for name, value in first.items()}
        self._holders |= dict.fromkeys(_tokens_in(body_of(reply, content_type)), holder)

    def holder(self, request: Request) -> Item:
        """Of the token that the request carries. Empty if it has none that was issued here."""
        if not self._holders:
            return {}
        words = " ".join(map(as_text, request.headers.values())).replace(";", " ").split()
        cookies = [word.partition("=")[2] for word in words]
        carried = (*words, *cookies, *_tokens_in(request.query | request.fields))
        return next((self._holders[each] for each in carried if each in self._holders), {})


def _tokens_in(value: JsonValue) -> Iterator[str]:
    for name, item in value.items() if isinstance(value, dict) else ():
        if isinstance(item, str) and item and _TOKEN.fullmatch(name):
            yield item
        yield from _tokens_in(item)


def _asker(request: Request) -> Item:
    fields = request.query | request.fields
    # The path may name a tenant. Its last segment may differ for a refresh.
    asker: Item = {"issuer": (request.host or "") + request.path.rstrip("/").rpartition("/")[0]}
    with contextlib.suppress(ValueError):
        login = BasicAuth.decode(as_text(request.headers.get("authorization")))
        # With no password the user is the secret, and this name has it redacted.
        asker["login" if login.password else "api_key"] = login.login
    asker |= {name: fields[name] for name in _NAMING if name in fields}
    if isinstance(scope := fields.get("scope"), str | list):
        words = scope.split() if isinstance(scope, str) else map(as_text, scope)
        asker["scope"] = " ".join(sorted(words))
    for name in _ASSERTIONS:
        claims = _claims_of(as_text(fields.get(name)))
        asker |= {f"{name}_{each}": claims[each] for each in ("iss", "sub") if each in claims}
    return asker


def _claims_of(jwt: str) -> Item:
    with contextlib.suppress(ValueError, IndexError):
        claims = content_of(base64.urlsafe_b64decode(jwt.split(".")[1] + "=="))
        return claims if isinstance(claims, dict) else {}
    return {}
