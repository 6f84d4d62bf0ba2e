"""Routes with a `when` that no request met, so that another route or none answered."""

from collections.abc import Iterator, Sequence

from drillkit.records.history import ROUTE, History
from drillkit.scenario.schema import Scenario
from drillkit.scenario.services import HttpService


def unused_routes(baselines: Sequence[History], scenario: Scenario) -> Iterator[str]:
    """A sentence for each."""
    taken = [(x.service, x.metadata.get(ROUTE)) for each in baselines for x in each.attempts]
    for name, spec in scenario.services.items():
        for index, route in enumerate(spec.routes if isinstance(spec, HttpService) else ()):
            if route.when and (name, index) not in taken:
                yield (
                    f"No run with no kill took the route {route.path} of {name} with `when: "
                    f"{route.when}`. Check that the body holds this text, and that no earlier "
                    "route fits."
                )
