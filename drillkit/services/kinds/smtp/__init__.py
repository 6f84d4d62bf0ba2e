"""A mail server."""

import asyncio
import base64
import binascii
import functools
import logging
import re
import ssl
from pathlib import PurePath
from typing import Any, AnyStr, Literal

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session
from pydantic import JsonValue

from drillkit.common.errors import SetupError
from drillkit.common.limits import MAX_MAIL_BYTES, megabytes
from drillkit.records.advice import STABLE
from drillkit.records.attempts import MAIL, Attempt, Disposition
from drillkit.scenario.keys.services import NetworkService
from drillkit.services.kind import Kind, StandIn
from drillkit.services.kinds.smtp.mail import read_mail
from drillkit.services.ledger import Origin

_STARTS_WITH_TLS = 465
_TOO_LARGE = ("552 ", "500 Line too long")

# aiosmtpd logs each connection that a kill cuts.
logging.getLogger("mail.log").addHandler(logging.NullHandler())


class SmtpService(NetworkService):
    offers = ("host", "port", "tls_port")
    usual_ports = (25, 465, 587, 2525)
    verb = "was sent"
    safe_to_repeat = f"send it through an API that takes an idempotency key, with one {STABLE}"

    kind: Literal["smtp"]

    @classmethod
    def suggestion(cls, port: int) -> tuple[str, dict[str, JsonValue]] | None:
        return ("mail", {}) if port in cls.usual_ports else None


class _Session(SMTP):
    line_length_limit = MAX_MAIL_BYTES  # Real servers take lines longer than the standard allows.

    async def push(self, status: AnyStr) -> None:
        """A target may swallow the refusal of a mail, and so pass with that effect unseen."""
        if str(status).startswith(_TOO_LARGE):
            self.event_handler.refuse_as_too_large()
        await super().push(status)

    async def auth_XOAUTH2(self, _: SMTP, words: list[str]) -> AuthResult:
        """Any user and token. aiosmtpd finds a mechanism by its method's name."""
        try:
            sent = base64.b64decode(words[1]) if words[1:] else await self.challenge_auth("")
        except binascii.Error:
            return AuthResult(success=False, handled=False)
        if not isinstance(sent, bytes):  # It has been answered.
            return AuthResult(success=False)
        login = re.findall(rb"(?i)(?:^user=|,a=|auth=Bearer )([^\x01,]*)", sent)
        return AuthResult(success=True, auth_data=login)

    auth_OAUTHBEARER = auth_XOAUTH2


class SmtpStandIn(StandIn[SmtpService]):
    async def start(self, workspace: PurePath) -> dict[str, str]:
        site = self.site
        tls = site.authority.server_for([site.host, *self.spec.hosts])
        self._port = site.listen(functools.partial(self._session, tls))
        self._tls_port = site.listen(functools.partial(self._session, None), tls)
        return {"host": site.host, "port": str(self._port), "tls_port": str(self._tls_port)}

    def port_for(self, claimed: int) -> int:
        return self._tls_port if claimed == _STARTS_WITH_TLS else self._port

    def _session(self, starttls: ssl.SSLContext | None) -> SMTP:
        return _Session(
            self,
            data_size_limit=MAX_MAIL_BYTES,
            hostname="drillkit.test",
            enable_SMTPUTF8=True,
            tls_context=starttls,
            auth_require_tls=False,
            authenticator=lambda *given: AuthResult(success=True, auth_data=given[-1]),
        )

    def refuse_as_too_large(self) -> None:
        limit = megabytes(MAX_MAIL_BYTES)
        self.site.fail(
            SetupError(f"a mail to {self.name} is larger than {limit}, which is the limit")
        )

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> Any:
        async def deliver() -> str:
            content, headers = read_mail(envelope)
            metadata: dict[str, JsonValue] = {"headers": headers}
            if login := session.auth_data:
                metadata["authorization"] = b":".join(login).decode(errors="backslashreplace")
            attempt = Attempt(
                service=self.name, method=MAIL, path="", content=content, metadata=metadata
            )
            origin = Origin.of(server.transport)
            applied = await self.site.ledger.write(attempt, origin, can_be_late=True)
            await applied(Disposition.APPLIED, None)
            return "250 OK"

        # aiosmtpd cancels its handler when the client goes, and a late mail is still to be sent.
        return await asyncio.shield(self.site.serve(deliver, server.transport))


SERVICE = Kind(SmtpService, SmtpStandIn, shows_every_change=True, can_be_copied=lambda _: True)
