"""An HTTP API, with its idempotency keys."""

from drillkit.services.kind import Kind
from drillkit.services.kinds.http.keys import HttpService
from drillkit.services.kinds.http.stand_in import HttpStandIn

SERVICE = Kind(HttpService, HttpStandIn)
