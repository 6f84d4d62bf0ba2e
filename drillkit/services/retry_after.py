"""The Retry-After header, which holds seconds or a date."""

import contextlib
import time
from email.utils import parsedate_to_datetime


def seconds_in(retry_after: str) -> float | None:
    with contextlib.suppress(ValueError):
        return max(0.0, float(retry_after))
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
