"""Credit an order's loyalty points to a balance in Redis."""

import json
import sys

import redis

ORDER = {"id": "A-1042", "customer": "ada", "points": 60}
ONCE = """
if redis.call("SADD", KEYS[1], ARGV[1]) == 1 then
    redis.call("INCRBY", KEYS[2], ARGV[2])
end
"""

store = redis.Redis("redis.test")
balance = f"points:{ORDER['customer']}"


def faulty():
    if not store.sismember("credited", ORDER["id"]):
        store.incrby(balance, ORDER["points"])
        store.sadd("credited", ORDER["id"])


def repaired():
    store.eval(ONCE, 2, "credited", balance, ORDER["id"], ORDER["points"])


{"faulty": faulty, "repaired": repaired}[sys.argv[1]]()
print(json.dumps({"credited": ORDER["id"]}))
