"""The keys of a `temporal` service."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from drillkit.records.history import History
from drillkit.records.verdicts import Doubt
from drillkit.scenario.keys.services import Described, NetworkService, Service
from drillkit.scenario.section import Section
from drillkit.scenario.values import Duration, Fixed, Many, Text

NAMESPACE = "default"
"""What a target is offered. Whichever name it uses, it gets its trial's own."""
NUMBER, UNHEARD = "approval", "unheard"
"""In the metadata of an approval that was sent: which it is, and why it had no effect."""

End = Literal["completed", "failed", "canceled", "terminated", "running"]
SearchAttribute = Literal["Text", "Keyword", "Int", "Double", "Bool", "Datetime", "KeywordList"]


class Approval(Section):
    signal: Text | None = Field(default=None, min_length=1)
    update: Text | None = Field(default=None, min_length=1)
    answer: Fixed[JsonValue] = None
    args: Fixed[list[JsonValue]] = Field(default_factory=list)
    """For a handler that takes more than the one `answer`."""
    workflow: Text | None = None
    """The type of those that get it; by default, all that no other workflow has started."""
    after: Text | None = None
    """The type of an activity that must have completed."""

    @property
    def name(self) -> str:
        return self.signal or self.update or ""

    @property
    def arguments(self) -> list[JsonValue]:
        return [self.answer] if "answer" in self.model_fields_set else self.args

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.signal) == bool(self.update):
            raise ValueError("an approval names either a signal or an update")
        if self.args and "answer" in self.model_fields_set:
            raise ValueError("give either one answer or a list of args")
        return self


class TemporalService(NetworkService):
    offers = ("address", "host", "port", "namespace")
    usual_ports = (7233,)
    default_hosts = ("localhost:7233",)

    kind: Literal["temporal"]
    approvals: Many[Approval] = ()
    ends: Many[End] = Field(default=("completed",), min_length=1)
    """How a workflow may end. Which of them it is must still be the same after a kill."""
    queries: Many[Text] = ()
    """Their answers are compared too, for a workflow that is left running."""
    horizon: Duration | None = None
    """No timer is waited for that is due later than this after a trial's start."""
    rejoin: bool = False
    """A restarted process that starts a workflow again gets the one that it had started."""
    search_attributes: dict[Text, SearchAttribute] = Field(default_factory=dict)

    def blind_spots(self, name: str, baselines: Sequence[History]) -> Iterator[Doubt]:
        """Without its approval, a workflow may well complete, but by the path of its timeout."""
        sent = [x.metadata for each in baselines for x in each.commits if x.service == name]
        for number, approval in enumerate(self.approvals):
            faults = [each.get(UNHEARD) for each in sent if each.get(NUMBER) == number]
            if not faults:
                why = f"no workflow {approval.workflow or 'that a client started'} waited"
                why += f" after an activity {approval.after}" * bool(approval.after)
                why += ". Check its `workflow` and `after`, or remove it"
            elif all(faults):
                why = f"the workflow {faults[0]}. Correct its name, or send it later with `after`"
            else:
                continue
            message = f"The approval {approval.name} of {name} was never taken: {why}."
            yield Doubt(code="approval-unused", message=message)

    def notes(self, name: str, baselines: Sequence[History]) -> Iterator[str]:
        if self.rejoin:
            yield (
                f"With `rejoin` on {name}, a restarted process was given the workflow that it had "
                "started. This verdict covers the worker, and not the code that starts workflows."
            )

    def mistakes(self, others: Mapping[str, Service]) -> Iterator[tuple[str, str]]:
        if self.queries and "running" not in self.ends:
            yield "queries", "only a workflow that is left running is asked; add that to `ends`"

    @classmethod
    def suggestion(cls, port: int) -> tuple[str, dict[str, JsonValue]] | None:
        return ("temporal", {}) if port in cls.usual_ports else None

    @classmethod
    def in_place_of(cls, container: Described) -> dict[str, JsonValue] | None:
        is_temporals = "temporalio/" in container.image
        is_a_server = container.is_of("auto-setup", "server", "temporal")
        return {} if is_temporals and is_a_server else None

    @classmethod
    def makes_needless(cls, container: Described) -> bool:
        return "temporalio/" in container.image and container.is_of("ui", "web", "admin-tools")
