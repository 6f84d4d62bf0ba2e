"""Takes secrets, and what differs from one bench to the next, out of all that is stored or printed.

A history passes through `scrubbed`, and all else that a drill says through `Outlet`.
"""

from drillkit.engine.scrub.declared import is_credential, is_secret_variable, secrets_of
from drillkit.engine.scrub.histories import scrubbed
from drillkit.engine.scrub.outlet import Outlet, without_secrets
from drillkit.engine.scrub.scrubber import Scrubber
from drillkit.engine.scrub.signs import secrets_in

__all__ = [
    "Outlet",
    "Scrubber",
    "is_credential",
    "is_secret_variable",
    "scrubbed",
    "secrets_in",
    "secrets_of",
    "without_secrets",
]
