"""The keys of a gate's policy file. docs/how-to/gate.md describes each."""

import os
import re
from datetime import date
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, ValidationError

from drillkit.common.errors import SetupError
from drillkit.scenario.keys.audit import Gateable
from drillkit.scenario.mistakes import refusal, schema_mistakes
from drillkit.scenario.reading.document import read_document
from drillkit.scenario.section import Section
from drillkit.scenario.values import NUMBER, Duration, Many, Text

_USUAL_FILES = ("drillkit-policy.yaml", "drillkit-policy.yml")


def _share(value: object) -> float:
    """A bare 1 could mean all or a hundredth, so the sign is needed."""
    found = re.fullmatch(rf"({NUMBER}) ?%", str(value).strip())
    if not found or float(found[1]) > 100:
        raise ValueError(f"{value!r} is not a share; write it as 90%")
    return float(found[1]) / 100


def _day(value: object) -> date:
    try:
        return date.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"{value!r} is not a day; write it as 2027-03-31") from None


def _stable_id(value: object) -> str:
    if not re.fullmatch(r"[0-9a-f]{12}", text := str(value).strip().lower()):
        raise ValueError(f"{value!r} is not the 12-character id of a finding or a remark")
    return text


_Words = Annotated[Text, BeforeValidator(lambda x: x.strip() if isinstance(x, str) else x)]


class Waiver(Section):
    id: Annotated[str, BeforeValidator(_stable_id)]
    owner: _Words = Field(min_length=1)
    reason: _Words = Field(min_length=1)
    expires: Annotated[date, BeforeValidator(_day)]
    """The last day on which it holds."""
    scenario: Text | None = None
    """A remark has the same id in every scenario."""


class Limits(Section):
    min_coverage: Annotated[float, BeforeValidator(_share)] = 0
    min_reach: Annotated[float, BeforeValidator(_share)] = 0
    max_recovery: Duration | None = None
    max_repeated_tokens: int | None = Field(default=None, ge=0)
    max_restarts: int | None = Field(default=None, ge=0)
    fail_on: Many[Gateable] = ()


class Policy(Limits):
    scenarios: dict[str, Limits] = Field(default_factory=dict)
    waivers: Many[Waiver] = ()

    def limits_for(self, scenario: str) -> Limits:
        own = self.scenarios.get(scenario, Limits())
        return self.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})


def usual_policy() -> Path | None:
    """A broken link counts, or the gate would go on with no limits."""
    return next((Path(name) for name in _USUAL_FILES if os.path.lexists(name)), None)


def load_policy(file: Path) -> Policy:
    document = read_document(file, "policy")
    if document.data is None:  # A failed download leaves such a file, and the gate would pass.
        raise SetupError(f"{file}:1: the policy is empty; if it is to set no limits, write {{}}")
    try:
        return Policy.model_validate(document.without_anchors())
    except ValidationError as error:
        raise refusal(document, schema_mistakes(error, Policy)) from None
