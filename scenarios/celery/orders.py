"""A job of three steps. Run as a script, this hands in one order."""

import json
import os
from urllib.request import Request, urlopen

from celery import Celery

app = Celery("orders", broker=os.environ["REDIS_URL"])


def post(path, body, key):
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    request = Request(os.environ["API_URL"] + path, json.dumps(body).encode(), headers)
    with urlopen(request) as reply:
        return json.load(reply)["id"]


@app.task(name="fulfil")
def fulfil(order, cents):
    stock = post("/reservations", {"order": order}, f"reserve-{order}")
    charge = post("/charges", {"order": order, "cents": cents}, f"charge-{order}")
    post("/shipments", {"stock": stock, "charge": charge}, f"ship-{order}")


if __name__ == "__main__":
    fulfil.delay("A-1042", 6449)
    print(json.dumps({"submitted": 1}))
