"""Make a transfer unless it is there. After a timeout, look again and try again."""

import contextlib
import os
import sys

import requests

URL, ORDER = os.environ["BOOKS_URL"] + "/transfers", {"order": "A-1042"}
headers = {} if sys.argv[1] == "faulty" else {"Idempotency-Key": "transfer-A-1042"}

while not requests.get(URL, params=ORDER, timeout=60).json():
    with contextlib.suppress(requests.Timeout):
        requests.post(URL, json=ORDER, headers=headers, timeout=60).raise_for_status()
