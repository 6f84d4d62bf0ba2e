"""The SMTP stand-in."""

import email
import email.policy
import functools
import logging
import ssl
from pathlib import PurePath
from typing import Any, AnyStr

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session
from pydantic import JsonValue

from drillkit.records.errors import SetupError
from drillkit.records.history import MAIL, Attempt, Disposition
from drillkit.records.limits import MAX_COMPARED_BYTES, MAX_MAIL_BYTES, megabytes
from drillkit.scenario.services import SmtpService
from drillkit.world.content import content_of
from drillkit.world.ledger import Origin
from drillkit.world.site import Site, StandIn

# Date, Message-ID and MIME boundaries are new each time that a mail is built.
_COMPARED_HEADERS = ("subject", "cc", "reply-to")
_STARTS_WITH_TLS = 465
_TOO_LARGE = ("552 ", "500 Line too long")

# aiosmtpd logs each connection that a kill cuts.
logging.getLogger("mail.log").addHandler(logging.NullHandler())


class _Session(SMTP):
    line_length_limit = MAX_MAIL_BYTES  # Real servers take lines longer than the standard allows.

    async def push(self, status: AnyStr) -> None:
        """A target may swallow the refusal of a mail, and so pass with that effect unseen."""
        if str(status).startswith(_TOO_LARGE):
            self.event_handler.refuse_as_too_large()
        await super().push(status)


class SmtpStandIn(StandIn):
    def __init__(self, name: str, spec: SmtpService, site: Site) -> None:
        self._name, self._spec, self._site = name, spec, site

    async def start(self, workspace: PurePath) -> dict[str, str]:
        site = self._site
        tls = site.authority.server_for([site.host, *self._spec.hosts])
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
            authenticator=lambda *_: AuthResult(success=True),
        )

    def refuse_as_too_large(self) -> None:
        limit = megabytes(MAX_MAIL_BYTES)
        self._site.fail(
            SetupError(f"a mail to {self._name} is larger than {limit}, which is the limit")
        )

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> Any:
        async def deliver() -> str:
            attempt = Attempt(service=self._name, method=MAIL, path="", content=_mail(envelope))
            origin = Origin(int(session.peer[1]) if session.peer else 0)
            applied = await self._site.ledger.write(attempt, origin)
            await applied(Disposition.APPLIED, None)
            return "250 OK"

        return await self._site.serve(deliver, server.transport)


def _mail(envelope: Envelope) -> JsonValue:
    message = email.message_from_bytes(
        envelope.original_content or b"", policy=email.policy.default
    )
    mail: dict[str, JsonValue] = {"from": envelope.mail_from, "to": [*sorted(envelope.rcpt_tos)]}
    mail |= {name: str(message[name]) for name in _COMPARED_HEADERS if name in message}
    parts: list[JsonValue] = []
    for part in message.walk():
        if isinstance(data := part.get_payload(decode=True), bytes):
            is_text = part.get_content_maintype() == "text" and len(data) <= MAX_COMPARED_BYTES
            content = part.get_content().replace("\r\n", "\n") if is_text else content_of(data)
            name = part.get_filename()
            parts.append({"file": name, "content": content} if name else content)
    return mail | {"body": parts[0] if len(parts) == 1 else parts}
