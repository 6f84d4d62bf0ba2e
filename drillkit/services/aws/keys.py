"""The keys that a service of AWS has."""

from typing import Annotated

from pydantic import AfterValidator

from drillkit.common.regions import AWS_REGIONS
from drillkit.scenario.keys.services import WEB_PORTS, NetworkService
from drillkit.scenario.mistakes import unknown


def _is_a_region(name: str) -> str:
    if name not in AWS_REGIONS:
        raise ValueError(unknown("region", name, AWS_REGIONS))
    return name


class AwsService(NetworkService):
    offers = ("url", "host", "port", "key_id", "secret", "region")
    usual_ports = WEB_PORTS

    region: Annotated[str, AfterValidator(_is_a_region)] = "us-east-1"
