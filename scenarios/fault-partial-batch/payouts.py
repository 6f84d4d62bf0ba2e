"""Pay several people in one request, and try again if not all were paid."""

import os
import sys

import requests

payouts = [{"to": name, "cents": 5000} for name in ("north", "south", "west")]

for attempt in range(3):
    key = {"Idempotency-Key": f"payroll-12-{attempt}"}
    reply = requests.post(
        os.environ["BANK_URL"] + "/payouts", json={"payouts": payouts}, headers=key
    )
    results = zip(payouts, reply.json()["results"], strict=True)
    if not (failed := [payout for payout, result in results if result["status"] == "failed"]):
        break
    if sys.argv[1] == "repaired":
        payouts = failed
