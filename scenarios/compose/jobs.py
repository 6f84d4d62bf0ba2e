"""What the worker runs."""

import json
import os
from urllib.request import Request, urlopen


def book(parcel):
    headers = {"Content-Type": "application/json", "Idempotency-Key": f"book-{parcel}"}
    body = json.dumps({"parcel": parcel}).encode()
    urlopen(Request(os.environ["CARRIER_URL"] + "/bookings", body, headers)).close()
