"""A stub's made-up result has the type that its tool declares."""

import dataclasses
import datetime
import enum
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, NamedTuple
from uuid import UUID

import pytest
from pydantic import BaseModel, TypeAdapter
from typing_extensions import TypedDict

from drillkit.probe.adapters.made_up import MadeUp

Size = enum.Enum("Size", "SMALL LARGE")


class Hit(TypedDict):
    url: str
    day: datetime.date


class Pair(NamedTuple):
    size: Size
    price: Decimal


@dataclasses.dataclass
class Page:
    hits: list[Hit]
    ids: set[UUID]


class Tree(BaseModel):
    weights: list[Annotated[float, "kg"]]
    children: list["Tree"]
    parent: "Tree | None"


PLAIN = (str, int, bool, bytes, None, list, dict, dict[str, int], Sequence[str], tuple[int, str])


@pytest.mark.parametrize("tool", ["web_search", "get_page", "send"])
def test_each_type_is_met(tool):
    for hint in (*PLAIN, Hit, Pair, Page, Tree):
        result = MadeUp(tool, {"query": "owls"}).result(hint or type(None))
        TypeAdapter(hint).validate_python(result, strict=True)
        assert result or hint is None
    tree = MadeUp(tool, "owls").result(Tree)
    assert Tree.model_validate(tree.model_dump(), strict=True) == tree


def test_text_is_about_the_arguments_and_is_not_preferred_to_another_type():
    made_up = MadeUp("get_weather", {"days": 2, "city": "Oslo"})
    assert "Oslo" in made_up.result(Any)
    assert made_up.result(str | dict)["city"] == "Oslo"
