"""Versions whose checkpoints are no longer valid."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal

from .sealing import GuardError, digest
from .store import Store
from .versions import PARTS, Fingerprint

_INVALIDATION, _EVERY_JOB = "invalidation", ""


@dataclass(frozen=True)
class Invalidation:
    parts: Mapping[str, str]
    """A checkpoint is meant if its fingerprint has all of these."""
    action: Literal["restart", "hold"]
    reason: str
    owner: str

    @property
    def id(self) -> str:
        return digest(dict(self.parts), 8)

    def covers(self, fingerprint: Fingerprint) -> bool:
        return self.parts.items() <= fingerprint.items()


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[Invalidation]:
        return [Invalidation(**each) for _, _, each in self._store.all(_INVALIDATION, _EVERY_JOB)]

    def add(self, entry: Invalidation) -> None:
        if not entry.parts or entry.parts.keys() - set(PARTS):
            raise GuardError(f"an invalidation names one or more of: {', '.join(PARTS)}")
        self._store.put(_INVALIDATION, _EVERY_JOB, entry.id, asdict(entry))

    def remove(self, entry_id: str) -> None:
        if not self._store.remove(_INVALIDATION, _EVERY_JOB, entry_id):
            raise GuardError(f"there is no invalidation {entry_id}")
