"""The SMTP stand-in."""

import email
import email.policy
import functools
import logging
import ssl
from pathlib import PurePath
from typing import Any

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session
from pydantic import JsonValue

from drillkit.records.history import MAIL, Attempt, Disposition
from drillkit.scenario.services import SmtpService
from drillkit.world.content import content_of
from drillkit.world.ledger import Origin
from drillkit.world.site import Site, StandIn

# Date, Message-ID and MIME boundaries are new each time that a mail is built.
_COMPARED_HEADERS = ("subject", "cc", "reply-to")
_STARTS_WITH_TLS = 465

# aiosmtpd logs each connection that a kill cuts.
logging.getLogger("mail.log").addHandler(logging.NullHandler())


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
        return SMTP(
            self,
            hostname="drillkit.test",
            enable_SMTPUTF8=True,
            tls_context=starttls,
            auth_require_tls=False,
            authenticator=lambda *_: AuthResult(success=True),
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
            is_text = part.get_content_maintype() == "text"
            content = part.get_content().replace("\r\n", "\n") if is_text else content_of(data)
            name = part.get_filename()
            parts.append({"file": name, "content": content} if name else content)
    return mail | {"body": parts[0] if len(parts) == 1 else parts}
