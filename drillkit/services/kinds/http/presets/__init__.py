"""What is known of the APIs that agents call most. Each is a YAML file in this folder."""

import functools
from importlib import resources
from typing import Literal, get_args

from pydantic import Field, JsonValue
from ruamel.yaml import YAML

from drillkit.scenario.section import Section
from drillkit.services.kinds.http.routes import Route

PresetName = Literal["github", "sendgrid", "slack", "stripe", "tavily", "twilio"]
NAMES: tuple[str, ...] = get_args(PresetName)


class Preset(Section):
    name: str
    hosts: tuple[str, ...]
    variables: dict[str, str]
    """Those in which its clients expect a key, each with a dummy that has the key's form."""
    defaults: dict[str, JsonValue] = Field(default_factory=dict)
    """For the service's other keys."""
    routes: tuple[Route, ...]


@functools.cache
def preset_named(name: str) -> Preset:
    text = resources.files(__name__).joinpath(f"{name}.yaml").read_text("utf-8")
    return Preset.model_validate(YAML(typ="safe").load(text) | {"name": name})


def preset_for_host(host: str) -> Preset | None:
    """`host` may have a port, as a refused address does."""
    name = host.lower().partition(":")[0].rstrip(".")
    likely = (preset_named(each) for each in NAMES if each in name)
    return next((each for each in likely if name in each.hosts), None)
