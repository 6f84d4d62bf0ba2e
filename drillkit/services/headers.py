"""The headers of a request or mail that its receiver could act on."""

import re
from collections.abc import Iterable

from pydantic import JsonValue

from drillkit.common.remembering import once_for_each_text

# Only what may honestly differ after a resume. Where in doubt a header is kept: an id in it is
# compared as one, while `X-Refund-Request-Id` left out would be a hole.
_INCIDENTAL = re.compile(
    r"""
    # transport
      connection | keep-alive | te | trailer | transfer-encoding | upgrade | http2-settings
    | proxy-.* | via | host | expect | accept-encoding | content-(length|encoding)
    | (x-(amz|ms|goog)-)?date | (x-)?(request|server|grpc|connect)-(timeout(-ms)?|deadline|start)
    | x-amz-(content-sha256|checksum-.*|sdk-.*|trailer|decoded-content-length)
    # the client, its telemetry and its retries
    | (.*-)?user-?agent | x-stainless-.* | x-stripe-client-.* | amz-sdk-.* | x-fern-.*
    | x-goog-(api-client|gcs-idempotency-token) | x-elastic-client-meta | x-twilio-client
    | (x-)?sdk-(name|version|language) | x-client-(info|os|cpu|sku|ver|(current|last)-telemetry)
    | (x-)?(retry|retries|attempt)(-(count|num|number|attempts?))? | (x-)?idempotency-key
    # tracing
    | trace(parent|state) | baggage | b3 | x-b3-.* | x-datadog-.* | sentry-trace | langsmith-.*
    | newrelic | x-newrelic-.* | uber-trace-id | uberctx-.* | ot-(tracer|baggage)-.* | sw8(-.*)?
    | x-ot-span-context | x-cloud-trace-context | grpc-trace-bin | elastic-apm-traceparent
    | x-instana-. | x-dynatrace | x-honeycomb-trace | (request|correlation)-context | x-opaque-id
    | (.*[-_])?(correlation|trace|(parent)?span)[-_]?id
    | (?!.*(refund|payment|payout|transfer|order|purchase|approval|change|pull|merge)[-_]req)
      (.*[-_])?(request|req)[-_]?id
    # mail
    | (resent-)?message-id | resent-date | received | x-mailer | mime-version
    | content-transfer-encoding | dkim-signature
    """,
    re.VERBOSE,
)
_BOUNDARY = re.compile(r""";\s*boundary=("[^"]*"|[^;]*)""", re.IGNORECASE)
# A signed request says who sent it. The rest of its credential is made from the clock.
_SIGNED = re.compile(r"(AWS4-\S+|OAuth|Digest) ")
_OF_ONE_SIGNING = re.compile(
    r"""/\d{8}(?=/) | ,?\s*\b(SignedHeaders|Signature|oauth_(nonce|timestamp|signature|body_hash)
    |c?nonce|nc|response|uri)=("[^"]*"|[^,]*)""",
    re.VERBOSE,
)
_NAMES_AN_ACCOUNT = re.compile(
    r"(.*-)?(tenant|account|org|organi[sz]ation|workspace|project|merchant|realm)(-?id)?"
)
_is_incidental = once_for_each_text(_INCIDENTAL.fullmatch)
_names_an_account = once_for_each_text(_NAMES_AN_ACCOUNT.fullmatch)


def telling_headers(
    headers: Iterable[tuple[str, str]], left_out: Iterable[str] = ()
) -> dict[str, JsonValue]:
    """By lower-case name. `left_out` are recorded elsewhere."""
    elsewhere = {name.lower() for name in left_out}
    values: dict[str, list[str]] = {}
    for name, value in headers:
        if (name := name.lower()) not in elsewhere and not _is_incidental(name):
            values.setdefault(name, []).append(_steady(name, value))
    return {name: ", ".join(values[name]) for name in sorted(values)}


def account_in(headers: dict[str, JsonValue]) -> tuple[str, ...]:
    """Those that say whose request it is. A credential does not: the same sender may renew it."""
    return tuple(f"{x}: {value}" for x, value in headers.items() if _names_an_account(x))


def _steady(name: str, value: str) -> str:
    if name == "content-type":
        return _BOUNDARY.sub("", value)
    if name == "authorization" and _SIGNED.match(value):
        return _OF_ONE_SIGNING.sub("", value)
    return value
