"""Which names mark a secret. The engine redacts by these, and a study looks out for them."""

import re

_SURELY = (
    r"password|passwd|passphrase|secret|credentials?|cvc|cvv|card[-_]?number"
    r"|(?:api|access|private|secret|signing)[-_]?key"
)
NAMES = f"(?:{_SURELY}|token|authorization|cookie)"
SECRET_NAME = re.compile(NAMES + r"\]?$", re.IGNORECASE)
# Under these, numbers and whole objects are secret too. A `token` may be a count.
SURELY_SECRET_NAME = re.compile(f"(?:{_SURELY})" + r"\]?$", re.IGNORECASE)
