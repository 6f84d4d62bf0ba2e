"""A certificate authority that lasts for one drill. The target never gets its key."""

import functools
import ssl
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import trustme


class Authority:
    @functools.cached_property
    def _ca(self) -> "trustme.CA":
        import trustme  # slow to import

        return trustme.CA(organization_name="drillkit")

    @property
    def certificate(self) -> bytes:
        return self._ca.cert_pem.bytes()

    def server_for(self, hosts: Iterable[str]) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        names = {each.partition(":")[0] for each in hosts} | {"localhost"}
        self._ca.issue_cert(*sorted(names)).configure_cert(context)
        return context
