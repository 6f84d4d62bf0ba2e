"""All the stand-ins of one bench."""

from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

from drillkit.records.history import Attempt
from drillkit.scenario.schema import GATEWAY, Scenario
from drillkit.world.files import FilesStandIn
from drillkit.world.http import HttpStandIn, WebStandIn
from drillkit.world.models.gateway import Gateway
from drillkit.world.models.sources import Sources
from drillkit.world.proxy import start_proxy
from drillkit.world.site import Site, StandIn
from drillkit.world.smtp import SmtpStandIn

STAND_INS: dict[str, Callable[[str, Any, Site], StandIn]] = {
    "http": HttpStandIn,
    "smtp": SmtpStandIn,
    "files": FilesStandIn,
}


class World:
    def __init__(self, scenario: Scenario, sources: Sources, site: Site) -> None:
        self.site = site
        self.proxy = ""
        self.offers: dict[str, str] = {}
        """The value of each `${service.offer}`."""
        self._stand_ins = {
            name: STAND_INS[spec.kind](name, spec, site) for name, spec in scenario.services.items()
        }
        self._stand_ins[GATEWAY] = Gateway(scenario, sources, site)

    async def start(self, workspace: PurePath) -> None:
        for name, stand_in in self._stand_ins.items():
            for offer, value in (await stand_in.start(workspace)).items():
                self.offers[f"{name}.{offer}"] = value
        http = [each for each in self._stand_ins.values() if isinstance(each, WebStandIn)]
        self.proxy = await start_proxy(self.site, http)

    @property
    def aliases(self) -> dict[str, str]:
        """For each stand-in's address, a name that is the same on every bench."""
        ports = {name: port for name, port in self.offers.items() if name.endswith(".port")}
        return {
            f"{self.site.host}:{port}": f"${{{name.removesuffix('.port')}}}"
            for name, port in ports.items()
        }

    def final_effects(self, template: Path, workspace: Path) -> list[Attempt]:
        return [
            effect
            for stand_in in self._stand_ins.values()
            for effect in stand_in.final_effects(template, workspace)
        ]
