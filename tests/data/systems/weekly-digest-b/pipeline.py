"""Queue the week's digests as one Celery task, and work the queue until they are out."""

import json
import os
import time
import urllib.request

import redis
from celery import Celery, signals
from celery.worker import state as worker_state

WEEK = "week-12"
READERS = ["one@example.com", "two@example.com", "three@example.com"]
VISIBILITY = 1

cache = redis.Redis.from_url(os.environ["REDIS_URL"])
app = Celery("digests", broker=os.environ["REDIS_URL"])
app.conf.update(
    task_acks_late=True,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    broker_transport_options={"visibility_timeout": VISIBILITY, "unacked_mutex_expire": VISIBILITY},
)


def post(path, body, key=None):
    headers = {"Content-Type": "application/json"}
    if key:
        headers["Idempotency-Key"] = key
    request = urllib.request.Request(
        os.environ["API_URL"] + path, json.dumps(body).encode(), headers
    )
    with urllib.request.urlopen(request, timeout=10) as reply:
        return json.load(reply)["id"]


@app.task(name="send_digests")
def send_digests(week, readers):
    for reader in readers:
        post("/emails", {"to": reader, "template": "digest", "week": week}, f"{week}-{reader}")
    cache.set(f"sent:{week}", 1)


@signals.task_postrun.connect
def stop_when_done(**_):
    worker_state.should_stop = 0


if __name__ == "__main__":
    if cache.exists(f"queued:{WEEK}"):
        time.sleep(VISIBILITY + 0.2)  # a worker restores overdue messages when it starts
    else:
        send_digests.delay(WEEK, READERS)
        cache.set(f"queued:{WEEK}", 1)
    if not cache.exists(f"sent:{WEEK}"):
        app.Worker(pool="solo", quiet=True, redirect_stdouts=False, without_heartbeat=True).start()
    print(json.dumps({"week": WEEK, "sent": bool(cache.exists(f"sent:{WEEK}"))}))
