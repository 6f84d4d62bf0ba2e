"""One `http` stand-in on loopback, for a real client to call."""

import contextlib

from gateway_fixtures import serving

from drillkit.services.kinds.http.openapi.operations import Operations
from drillkit.workers.pool_setup import made_up


class Api:
    def __init__(self, served):
        self._http, self.cut_the_next_batch = served.http, served.cut_the_next_batch
        self.url, self._site = served.world.offers["api.url"], served.world.site

    def send(self, method, path, **options):
        return self._http.request(method, self.url + path, **options)

    @property
    def attempts(self):
        return self._site.ledger.attempts

    @property
    def effects(self):
        return [each for each in self.attempts if each.disposition == "applied"]

    @property
    def written(self):
        """The last segment of each effect's path."""
        return [each.path.rpartition("/")[2] for each in self.effects]


@contextlib.contextmanager
def http_stand_ins(folder):
    """Gives a function from a service's keys to its stand-in."""
    with serving(folder) as serve:

        def start(**keys):
            file = keys.get("openapi")
            backends = {"api": file and Operations(folder / file, folder, made_up)}
            return Api(serve(backends=backends, services={"api": {"kind": "http"} | keys}))

        yield start
