"""The model APIs that are installed, and the names that they give a scenario to choose from."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, runtime_checkable

from pydantic_core import PydanticKnownError, core_schema

from drillkit.registry import Registry


@runtime_checkable
class ModelApi(Protocol):
    """As much of an API's declaration as this layer reads."""

    rank: int
    default_hosts: Sequence[str]
    hosts: str
    providers: Mapping[str, object]


@functools.cache
def installed() -> Mapping[str, ModelApi]:
    """By name, in the order of their ranks."""
    declared: Any = ModelApi
    registry = Registry[ModelApi]("drillkit.model_apis", "drillkit.llm.apis", "MODEL_API", declared)
    return dict(sorted(registry.items(), key=lambda item: item[1].rank))


def _provider_names() -> list[str]:
    """Each API's own provider comes before those that only speak it too."""
    groups = [list(api.providers) for api in installed().values()]
    return list(dict.fromkeys([*(x[0] for x in groups), *(name for x in groups for name in x)]))


@dataclass(frozen=True)
class _OneOf:
    """Like `Literal`, with values that are looked up only when they are needed."""

    names: Callable[[], Collection[str]]

    def __get_pydantic_core_schema__(self, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self._check)

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        return {"enum": list(self.names()), "type": "string"}

    def _check(self, value: object) -> object:
        if value not in (names := list(self.names())):
            raise PydanticKnownError("literal_error", {"expected": ", ".join(map(repr, names))})
        return value


Api = Annotated[str, _OneOf(installed)]
Provider = Annotated[str, _OneOf(_provider_names)]
