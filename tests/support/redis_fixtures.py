"""A `redis` stand-in with its real server, for a real client to call."""

import asyncio
import contextlib
import shutil

import redis
from drilling import lacking
from gateway_fixtures import serving
from redis.backoff import NoBackoff
from redis.retry import Retry

from drillkit.ownership.claim import open_claim
from drillkit.records.points import OUTSIDE
from drillkit.services.kind import Backing
from drillkit.services.kinds.redis.keys import RedisService
from drillkit.services.kinds.redis.server import open_servers


def require_a_server():
    if not shutil.which("redis-server"):
        lacking("no redis-server")


class Cache:
    def __init__(self, served, stack):
        self._served, self._stack, self._trial = served, stack, None
        self.url, self.port = (served.world.offers[f"cache.{x}"] for x in ("url", "port"))

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._served._loop).result()

    def enter(self, context):
        entered = self.run(context.__aenter__())
        self._stack.callback(lambda: self.run(context.__aexit__(None, None, None)))
        return entered

    def new_trial(self, aim=None):
        self.end_trial()
        self._served.new_trial(aim)
        self.witness.task_behind = lambda origin: OUTSIDE
        self._trial = self._served.world.trial(self.ledger, None)
        self.run(self._trial.__aenter__())

    def end_trial(self, *error):
        if self._trial:
            self._served.kill()
            self.run(self._served.world.site.settle())
            self.run(self._trial.__aexit__(*(error or [None] * 3)))

    def restart(self):
        self._served.kill()
        self._served.new_life()
        self.witness.task_behind = lambda origin: OUTSIDE

    def client(self, **options):
        options = {"retry": Retry(NoBackoff(), 0), "decode_responses": True} | options
        return self._stack.enter_context(redis.Redis(port=self.port, host="127.0.0.1", **options))

    def outlast_a_lease(self):
        return self.run(self._served.world.outlast_next_lease(self.ledger))

    def effects(self):
        found = self.run(self._served.world.final_effects(self.ledger, None, None))
        return {each.path: each for each in found}

    def contents(self):
        return {path: each.content for path, each in self.effects().items()}

    @property
    def ledger(self):
        return self._served.world.site.ledger

    @property
    def witness(self):
        return self._served.witness


@contextlib.contextmanager
def redis_stand_in(folder, **keys):
    keys |= {"kind": "redis"}
    if "image" not in keys:
        require_a_server()
    with open_claim() as claim, serving(folder) as serve, contextlib.ExitStack() as stack:
        backends = {"cache": None}
        cache = Cache(serve(backends=backends, services={"cache": keys}), stack)
        backing = Backing(folder, folder, claim, cache.enter(contextlib.AsyncExitStack()), None)
        backends["cache"] = cache.enter(open_servers("cache", RedisService(**keys), backing))
        stack.push(cache.end_trial)
        cache.new_trial()
        yield cache
