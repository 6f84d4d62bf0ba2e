"""Posts a notice, as JSON or as a Slack message."""

import html
import http.client
import json
import os
import urllib.error
import urllib.request

import tenacity

from drillkit.common.errors import SetupError
from drillkit.gate.notices import Notice
from drillkit.services.retry_after import seconds_in

VARIABLE = "DRILLKIT_WEBHOOK"

_ATTEMPTS, _TIMEOUT_SECONDS, _LONGEST_WAIT_SECONDS = 5, 15, 60
_BACKOFF = tenacity.wait_exponential(0.5)
_SLACK_CHARACTERS = 3500


def as_slack(notice: Notice) -> dict[str, object]:
    lines = [f"drillkit {notice.schedule}: {notice.status.upper()}. {notice.reason}"]
    for number, each in enumerate(notice.events):
        subject = f" in {each.scenario}" * bool(each.scenario)
        line = f"• {each.kind.replace('-', ' ').capitalize()}{subject}: {each.text[:500]}"
        line += "".join(f" ({place})" for place in each.source[:1])
        if sum(map(len, (*lines, line))) > _SLACK_CHARACTERS:
            lines.append(f"…and {len(notice.events) - number} more.")
            break
        lines.append(line)
    lines += [f"Report: {notice.report}"] * bool(notice.report)
    # Unescaped, <!channel> in the target's text would ring everyone.
    text = html.escape("\n".join(lines), quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


class Webhook:
    """Its URL is a secret, and so no message quotes it."""

    def __init__(self, form: str) -> None:
        self._url, self._form = os.environ.get(VARIABLE, "").strip(), form
        if not self._url.startswith(("http://", "https://")):
            raise SetupError(f"--webhook needs a URL in the variable {VARIABLE}")

    def post(self, notice: Notice) -> None:
        body = as_slack(notice) if self._form == "slack" else notice.model_dump(mode="json")
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_transient),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            wait=_wait,
            reraise=True,
        )
        try:
            retrying(self._post_once, json.dumps(body).encode())
        except urllib.error.HTTPError as error:
            raise SetupError(f"the webhook answered {error.code}") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(getattr(error, "reason", error), "strerror", None)
            raise SetupError(f"cannot reach the webhook: {cause or type(error).__name__}") from None

    def _post_once(self, body: bytes) -> None:
        request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
        urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS).close()


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would drop the body, and then report success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code in (408, 429) or error.code >= 500
    return isinstance(error, OSError)


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked = seconds_in(getattr(error, "headers", {}).get("Retry-After", ""))
    return _BACKOFF(state) if asked is None else min(asked, _LONGEST_WAIT_SECONDS)
