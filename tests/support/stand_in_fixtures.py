"""One `http` stand-in on loopback, for a real client to call."""

import contextlib

from gateway_fixtures import serving


class Api:
    def __init__(self, served):
        self.url, self._site = served.world.offers["api.url"], served.world.site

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
        yield lambda **keys: Api(serve(services={"api": {"kind": "http"} | keys}))
