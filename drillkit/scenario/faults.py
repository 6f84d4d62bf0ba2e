"""The keys under `faults:`. docs/faults.md describes each."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from drillkit.records.faults import Fault
from drillkit.scenario.section import Section
from drillkit.scenario.values import Duration, Many, RelativePath


class Sigterm(Section):
    grace: Duration = 10


class Zombie(Section):
    freeze: Duration | None = None


class Random(Section):
    kills: Annotated[int, Field(gt=0, le=10_000)] = 20


class NewHost(Section):
    survives: Many[RelativePath] | None = None


class Faults(Section):
    """A fault is asked for by being named, with or without settings."""

    sigterm: Sigterm = Sigterm()
    zombie: Zombie = Zombie()
    twins: Section = Section()
    random: Random = Random()
    lost_reply: Section = Field(default=Section(), alias="lost-reply")
    new_host: NewHost = Field(default=NewHost(), alias="new-host")
    postgres_restart: Section = Field(default=Section(), alias="postgres-restart")

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, data: object) -> object:
        """Also takes a name, or a list of names and mappings."""
        named: dict[str, object] = {}
        for item in data if isinstance(data, list) else [data]:
            if not isinstance(item, str | dict):
                return data
            more = {item: None} if isinstance(item, str) else item
            if twice := sorted(named.keys() & more.keys()):
                raise ValueError(f"{twice[0]} is listed twice")
            named |= more
        return {name: {} if keys is None else keys for name, keys in named.items()}

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: Any) -> Any:
        mapping, name = handler(core), {"enum": [each.value for each in Fault]}
        for keys in mapping["properties"].values():
            keys["anyOf"] = [{"$ref": keys.pop("$ref")}, {"type": "null"}]
            del keys["default"]
        many = {"type": "array", "items": {"anyOf": [name, mapping]}}
        return {"anyOf": [mapping, name, many, {"type": "null"}]}

    @property
    def chosen(self) -> list[Fault]:
        return [each for each in Fault if each.name.lower() in self.model_fields_set]
