"""Which names mark a secret. The engine redacts by these, and a study looks out for them."""

import re

_SURELY = (
    r"passwords?|passwd|passphrase|secrets?|credentials?|cvc|cvv|card[-_]?number"
    r"|(?:api|access|private|secret|signing)[-_]?keys?"
)
# A vendor may have any name, so it is the keys to data that are listed.
_KEYS_TO_DATA = """
    idempotency idempotence idempotent idem dedup dedupe deduplication request operation effect
    sort cache primary foreign unique composite natural business surrogate partition shard range
    hash group lookup index row record item entity object file blob s3 routing message event
    issue ticket project thread job task step node state input output memory lock public
    config setting translation feature flag template metric order invoice charge refund
"""
_OF_NO_DATA = "".join(f"(?<!{word})" for word in _KEYS_TO_DATA.split())
_OF_A_VENDOR = rf"(?=[-_]?key)(?<=[a-z0-9]){_OF_NO_DATA}(?:[-_]key|(?-i:Key))"
_OF_A_LOGIN = r"(?:db|smtp|mail|ftp|user|admin)[-_]?pass|[-_]pwd|connection[-_]?string"
_IN_A_QUERY = r"(?<=[?&])(?:key|sig|(?:x-\w+-)?signature)"

NAMES = (
    rf"(?:{_SURELY}|token|authorization|cookie|dsn|jwt|(?<=[-?&])auth|client[-_]?assertion"
    rf"|{_OF_A_LOGIN}|{_OF_A_VENDOR}|{_IN_A_QUERY})"
)
SECRET_NAME = re.compile(NAMES + r"\]?$", re.IGNORECASE)
# Under these, numbers and whole objects are secret too. A `token` may be a count.
SURELY_SECRET_NAME = re.compile(f"(?:{_SURELY})" + r"\]?$", re.IGNORECASE)
