"""Sets the observers up that a study's orders ask for."""

import functools
from types import ModuleType

from ....core import Probe
from ....imports import when_imported
from ....settings import Study
from ..observer import observers
from . import guard
from .fans import Fans
from .graphs import Graphs
from .reads import Reads
from .steps import Steps
from .travel import Travel


def begin(probe: Probe, orders: Study) -> None:
    when_imported("langgraph.pregel", functools.partial(_attach, probe, orders))
    if orders["mode"] in ("state", "reads"):
        guard.install(probe)


def _attach(probe: Probe, orders: Study, pregel: ModuleType) -> None:
    mode = orders["mode"]
    if mode in ("replay", "fork"):
        observers.append(Travel(probe, pregel.Pregel, orders["before"], mode == "fork"))
        return
    graphs, large = Graphs(probe, pregel.Pregel), dict[str, int]()
    if mode != "pruned":
        observers.extend([Steps(probe, graphs, large), Fans(probe)])
    if mode != "state":
        observers.append(Reads(probe, pregel.Pregel, graphs, large, orders["keep"]))
