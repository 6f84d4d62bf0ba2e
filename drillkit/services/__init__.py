"""Stand-ins for outside services, and the ledger of what was done to them.

This module has what a kind of service imports, be it in `kinds/` or in another package.
"""

from drillkit.common.errors import SetupError
from drillkit.records.advice import Advice
from drillkit.records.attempts import Attempt, Disposition
from drillkit.records.history import History
from drillkit.scenario.keys.services import NetworkService, Service
from drillkit.services.content import content_of
from drillkit.services.kind import Backing, Kind, Outcome, Reading, StandIn
from drillkit.services.ledger import Ledger, Origin
from drillkit.services.site import Site
from drillkit.services.web import WebStandIn, origin_of, read_body

__all__ = [
    "Advice", "Attempt", "Backing", "Disposition", "History", "Kind", "Ledger", "NetworkService",
    "Origin", "Outcome", "Reading", "Service", "SetupError", "Site", "StandIn", "WebStandIn",
    "content_of", "origin_of", "read_body",
]  # fmt: skip
