"""Notices when two steps give their effects one name, which would silently lose the second."""

from collections.abc import Mapping
from typing import Any

from .effects import Name, label
from .sealing import GuardError
from .store import Store

USES = "__drillkit_guard_uses"
"""In the config of one call of a graph, each name's use during that call."""

_USE = "use"


class Use:
    """A task's use of a name. The same task may use it again, as on a retry or after a restart."""

    def __init__(self, name: Name, config: Mapping[str, Any], store: Store, job: str) -> None:
        self._name, self._config, self._store, self._job = name, config, store, job
        self._settings = settings = config["configurable"]
        self._place = {
            "tasks": settings.get("checkpoint_ns", "").split("|"),
            "checkpoints": dict(settings.get("checkpoint_map", {})),
        }
        self._stored = None

    def check(self) -> None:
        if earlier := self._settings.get(USES, {}).get(label(self._name)):
            # Each attempt of a task has a config of its own.
            clashes = earlier._config is self._config or self._follows(earlier._place, True)
        else:
            self._stored = self._store.get(_USE, self._job, label(self._name))
            clashes = self._stored is not None and self._follows(self._stored, False)
        if clashes:
            raise GuardError(
                f"this run has already had an effect named {self._name!r}, so this one would be "
                "lost. Add what sets them apart, as in ('charge', line_number)."
            )

    def complete(self) -> None:
        self._settings.get(USES, {})[label(self._name)] = self
        if self._stored != self._place:
            self._store.put(_USE, self._job, label(self._name), self._place)

    def _follows(self, earlier: Mapping[str, Any], is_this_call: bool) -> bool:
        """Whether that was another task of the same history, from the root graph inwards."""
        tasks = self._place["tasks"]
        for depth, (then, now) in enumerate(zip(earlier["tasks"], tasks, strict=False)):
            graph = "|".join(tasks[:depth])
            old, new = (place["checkpoints"].get(graph) for place in (earlier, self._place))
            if then.isdecimal() != now.isdecimal() or (then.isdecimal() and then != now):
                return False  # A retry numbers its subgraph anew.
            if old != new:
                return is_this_call or self._stepped_from(old, graph, new)
            if then != now:
                return True
        return False

    def _stepped_from(self, old: str | None, graph: str, new: str | None) -> bool:
        """Whether the step at the old checkpoint ended, and led to the new one."""
        saver, thread = self._settings.get("__pregel_checkpointer"), self._settings["thread_id"]
        while saver and old and new and new > old:
            address = {"thread_id": thread, "checkpoint_ns": graph, "checkpoint_id": new}
            saved = saver.get_tuple({"configurable": address})
            if not (saved and saved.parent_config):
                break
            if (new := saved.parent_config["configurable"]["checkpoint_id"]) == old:
                return bool(saved.metadata.get("source") == "loop")
        return False
