"""The keys under `models:` and `embeddings:`. docs/reference/models.md describes each."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from drillkit.scenario.keys.model_apis import Api, Provider
from drillkit.scenario.section import Section
from drillkit.scenario.values import EnvName, Fixed, HttpUrl, Many, Regex, RelativePath, Text


class Call(Section):
    name: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    pin: dict[str, JsonValue] | None = None
    """Some of the arguments. The built-in model makes up the rest."""

    @model_validator(mode="after")
    def _has_one_kind_of_arguments(self) -> Self:
        if self.arguments and self.pin is not None:
            raise ValueError("give all of a call's arguments, or pin some")
        return self


class Reply(Section):
    say: JsonValue = None
    """Text, or else what to say as JSON."""
    call: Many[Call] = ()
    pin: dict[str, JsonValue] = Field(default_factory=dict)
    """The built-in model answers, with these values for the fields of these names."""

    @model_validator(mode="after")
    def _answers(self) -> Self:
        if (self.say is not None or bool(self.call)) == bool(self.pin):
            raise ValueError("an answer needs say or call, or else pin")
        return self


class Rule(Reply):
    when: Text = ""
    node: str | None = None
    system: Text = ""
    offers: Many[str] = ()
    others: Many[Reply] = Field(default=(), alias="or")
    """What a sampling model may answer instead."""


class Profile(Section):
    """What a provider refuses. A key that is None keeps the value that `like` has."""

    like: Provider | None = None
    context_tokens: int | None = Field(default=None, gt=0)
    call_ids: Regex | None = None
    unpaired_calls: Literal["refuse", "accept"] | None = None
    foreign_thinking: Literal["refuse", "accept"] | None = None
    signer: str | None = None


def _profile_by_name(value: object) -> object:
    return {"like": value} if isinstance(value, str) else value


class Served(Section):
    """What chat and embedding models share. With no source, the built-in stand-in answers."""

    name: Fixed[str] | None = None
    upstream: HttpUrl | None = None
    key_env: EnvName | None = None
    parameters: dict[str, Fixed[JsonValue]] = Field(default_factory=dict)
    cassette: RelativePath | None = None
    max_calls: int = Field(default=200, ge=0)

    @property
    def is_recorded(self) -> bool:
        return bool(self.upstream or self.cassette)

    @model_validator(mode="after")
    def _needs_upstream(self) -> Self:
        keys = sorted(self.model_fields_set & {"key_env", "max_calls"})
        if keys and not self.upstream:
            raise ValueError(f"{keys[0]} needs an upstream")
        return self


class Model(Served):
    script: Many[Rule] | None = None
    otherwise: Literal["built-in"] | None = None
    """What answers a request that no rule of the script matches."""
    api: Api | None = None
    sampling: bool = False
    profile: Annotated[Profile, BeforeValidator(_profile_by_name, Profile | Provider)] = Profile()

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.script is not None and self.is_recorded:
            raise ValueError("a model has either a script, or an upstream or cassette")
        if self.otherwise and self.script is None:
            raise ValueError("otherwise needs a script")
        if not self.sampling and any(rule.others for rule in self.script or ()):
            raise ValueError("a rule with `or` needs sampling: true on its model")
        return self


class Embedder(Served):
    api: Api | None = None
    dimensions: int | None = Field(default=None, gt=0, le=16_384)
