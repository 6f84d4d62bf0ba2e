"""Hands in one refund. With no retry, RQ gives up on a job whose worker dies."""

import json
import os
import sys

from redis import Redis
from rq import Queue, Retry

queue = Queue(connection=Redis.from_url(os.environ["REDIS_URL"]))
retry = Retry(max=3) if sys.argv[1] == "repaired" else None
queue.enqueue("refunds.refund", "A-1042", 6449, retry=retry)
print(json.dumps({"submitted": 1}))
