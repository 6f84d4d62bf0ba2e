"""Takes secrets, and what differs from one slot to the next, out of all that is stored or printed.

A history passes through `redacted`, and all else that a drill says through `OutputRedactor`.
"""

from drillkit.redact.declared import is_credential, is_secret_variable, secrets_of
from drillkit.redact.histories import redacted
from drillkit.redact.output import OutputRedactor, without_secrets
from drillkit.redact.redactor import Redactor
from drillkit.redact.signs import secrets_in

__all__ = [
    "OutputRedactor",
    "Redactor",
    "is_credential",
    "is_secret_variable",
    "redacted",
    "secrets_in",
    "secrets_of",
    "without_secrets",
]
