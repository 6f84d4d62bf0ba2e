"""The keys under `audit:`. docs/reference/audit.md describes each."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, ByteSize, Field, WithJsonSchema

from drillkit.records.study import Policy
from drillkit.scenario.section import Section
from drillkit.scenario.values import NUMBER, Many, Text

WHOLE_STATE = "*"

_SIZE = rf"(?!\d{{20}}){NUMBER}\s*[A-Za-z]*"
_OTHER_NAMES: dict[str, Policy] = {
    "commutative": "order-free",
    "order-independent": "order-free",
    "concatenate": "append",
    "concatenation": "append",
    "last-write-wins": "last-wins",
    "first-write-wins": "first-wins",
}


def policy_name(value: object) -> object:
    if not isinstance(value, str):
        return value
    name = re.sub(r"[\s_]+", "-", value.strip().lower())
    return _OTHER_NAMES.get(name, name)


def _by_field(value: object) -> object:
    return value if isinstance(value, dict) else {WHOLE_STATE: value}


def _whole_size(value: object) -> object:
    """ByteSize reads only the start of a text, so that `1,5 MB` would be one byte."""
    if isinstance(value, str) and not re.fullmatch(_SIZE, value.strip()):
        raise ValueError(f"{value!r} is not a size; write one such as 1.5 MB, with no comma")
    return value


_Size = Annotated[
    ByteSize,
    Field(gt=0),
    BeforeValidator(_whole_size),
    WithJsonSchema({"type": ["string", "integer"]}),
]
Gateable = Literal[
    "unread-field",
    "growing-field",
    "unowned-merge",
    "hidden-merge",
    "lossy-field",
    "unrecorded-write",
    "refired-effect",
]


class MergeTerms(Section):
    policy: Annotated[Policy, BeforeValidator(policy_name)]
    owner: Text = Field(min_length=1)


class AuditKeys(Section):
    outputs: Many[Text] = ()
    merges: dict[str, MergeTerms] = Field(default_factory=dict)
    context_tokens: int | None = Field(default=None, gt=0)
    max_size: Annotated[dict[str, _Size], BeforeValidator(_by_field, dict[str, _Size] | _Size)] = (
        Field(default_factory=dict)
    )
    fail_on: Many[Gateable] = ()
    time_travel: bool | None = None

    @property
    def gates(self) -> set[str]:
        """The kinds of remark that fail."""
        return {*self.fail_on, *["over-budget"] * bool(self.max_size)}
