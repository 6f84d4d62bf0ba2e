"""One model over one trial: the ids and signatures that it gave out, and what it makes of others'.

The target only ever sees signatures of the gateway's making. They are new ids, so a stored state
does not vary with whose they are; an upstream's own is put back when the thought returns to it.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from drillkit.llm.builtin.chooser import VARIANTS_PER_DRAW
from drillkit.llm.conversation import Answer, Question, Thought, Unanswered
from drillkit.llm.declaration import model_apis
from drillkit.llm.ids import random_id
from drillkit.llm.profiles import BrokenRule, check, rules_for
from drillkit.llm.sources import Asker
from drillkit.records.history import Trial
from drillkit.records.points import node_path
from drillkit.scenario.keys.models import Model

_OWN_THOUGHT = "Working out the next step."
_SIGNATURE_LENGTH = 32


class _Signed(NamedTuple):
    signer: str
    upstream_api: str
    original: Thought | None
    """None for a thought that the gateway added."""


@dataclass
class Memory:
    signatures: dict[str, _Signed] = field(default_factory=dict)
    call_ids: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By model."""
    times_asked: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By model and digest."""


class TrialModel:
    def __init__(self, name: str, model: Model, api: str, trial: Trial, memory: Memory) -> None:
        self._name, self._model, self._api = name, model, model_apis()[api]
        self._trial, self._memory = trial, memory
        self._rules = rules_for(model.profile, self._api)
        self._upstream_api = model.api or api
        self._is_translated = self._upstream_api != api

    def admit(self, question: Question) -> Question:
        """The question as the model's source is to see it. Raises BrokenRule."""
        check(self._api, self._rules, question, self._memory.call_ids[self._name])
        messages = tuple(
            replace(message, thoughts=tuple(filter(None, map(self._restore, message.thoughts))))
            for message in question.messages
        )
        body = self._api.with_thoughts(question.body, self._restore)
        return replace(question, messages=messages, body=body)

    def asker(self, task: str) -> Asker:
        trial = self._trial
        return Asker(self._pick_variant, node_path(task), trial.path, bool(trial.explores))

    def _pick_variant(self, digest: str) -> int:
        if 0 < self._trial.explores <= self._memory.times_asked.total():
            raise Unanswered("the run seems to loop for ever")
        nth = self._memory.times_asked[self._name, digest]
        self._memory.times_asked[self._name, digest] += 1
        if nth < len(planned := self._trial.variants.get(digest, ())):
            return planned[nth]
        first = self._trial.draw * VARIANTS_PER_DRAW
        if self._model.sampling:
            return first + min(nth, VARIANTS_PER_DRAW - 1)
        return first if self._model.is_recorded else 0

    def issue(self, answer: Answer, wants_thinking: bool) -> Answer:
        """The answer with new ids and signatures."""
        calls = tuple(
            call.model_copy(update={"id": self._rules.call_id(call.name)}) for call in answer.calls
        )
        self._memory.call_ids[self._name].update(call.id for call in calls)
        thoughts: tuple[Thought | None, ...] = answer.thoughts
        if wants_thinking:
            thoughts = thoughts or (None,)
        elif self._is_translated:
            thoughts = ()
        signed = tuple(map(self._sign, thoughts))
        return answer.model_copy(update={"calls": calls, "thoughts": signed})

    def _sign(self, original: Thought | None) -> Thought:
        signature = random_id(length=_SIGNATURE_LENGTH)
        signed = _Signed(self._rules.signer, self._upstream_api, original)
        self._memory.signatures[signature] = signed
        return (original or Thought(text=_OWN_THOUGHT)).model_copy(update={"signature": signature})

    def _restore(self, thought: Thought) -> Thought | None:
        signed = self._memory.signatures.get(thought.signature)
        if signed and signed.signer == self._rules.signer:
            return signed.original if signed.upstream_api == self._upstream_api else None
        if not signed and thought.signature and self._model.is_recorded:
            return thought  # It is older than the trial, and only the upstream can check it.
        if self._rules.foreign_thinking == "accept":
            return None
        refusal = self._api.foreign_thought(thought)
        raise BrokenRule("foreign_thinking", str(refusal), refusal.code, refusal.status)
