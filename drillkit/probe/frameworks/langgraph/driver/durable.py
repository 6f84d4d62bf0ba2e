"""A saver and a Store that outlast a kill, and need no package beyond LangGraph.

Each is LangGraph's own in-memory one, whose writes also go to a file that the next life replays.
"""

import importlib
import json
import pickle
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from typing import Any

from ....plain import plain

_InMemorySaver: Any = importlib.import_module("langgraph.checkpoint.memory").MemorySaver
_InMemoryStore: Any = importlib.import_module("langgraph.store.memory").InMemoryStore
_PutOp: Any = importlib.import_module("langgraph.store.base").PutOp

_ADDRESS = ("thread_id", "checkpoint_ns", "checkpoint_id")


def _open(file: str, table: str) -> sqlite3.Connection:
    database = sqlite3.connect(file, check_same_thread=False)
    database.execute("PRAGMA synchronous = off")  # A kill loses nothing that the system has.
    database.execute(f"CREATE TABLE IF NOT EXISTS {table}")
    return database


class DurableSaver(_InMemorySaver):  # type: ignore[misc]
    def __init__(self, file: str) -> None:
        super().__init__()
        self._lock, self._log = threading.Lock(), _open(file, "log (method, config, parts)")
        for method, config, parts in self._log.execute("SELECT * FROM log ORDER BY rowid"):
            first, values, *rest = pickle.loads(parts)
            values = [(name, self._load(value)) for name, value in values]
            if method == "put":
                checkpoint, metadata = self._load(first)
                checkpoint["channel_values"] = dict(values)
                super().put(json.loads(config), checkpoint, metadata, *rest)
            else:
                super().put_writes(json.loads(config), values, first, *rest)

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        with self._lock:
            stored = super().put(config, checkpoint, metadata, new_versions)
            values = checkpoint["channel_values"].items()
            # Early versions keep every value with every checkpoint.
            new = [x for x in values if x[0] in new_versions or not hasattr(self, "blobs")]
            rest = self._dump([{**checkpoint, "channel_values": {}}, metadata])
            self._append("put", config, rest, new, new_versions)
        return stored

    def put_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        with self._lock:
            super().put_writes(config, writes, task_id, task_path)
            self._append("put_writes", config, task_id, writes, task_path)

    def _append(self, method: str, config: Any, first: Any, values: Any, last: Any) -> None:
        address = {key: x for key, x in config["configurable"].items() if key in _ADDRESS}
        parts = pickle.dumps([first, [(name, self._dump(value)) for name, value in values], last])
        with self._log:
            row = method, json.dumps({"configurable": address}), parts
            self._log.execute("INSERT INTO log VALUES (?, ?, ?)", row)

    def _dump(self, value: Any) -> Any:
        # A transcript's entries are the saver's own to serialise.
        is_transcript = type(value).__name__.startswith("_Transcript")
        return [value] if is_transcript else self.serde.dumps_typed(value)

    def _load(self, dumped: Any) -> Any:
        return dumped[0] if isinstance(dumped, list) else self.serde.loads_typed(dumped)


def durable_store(own: Any, file: str) -> Any:
    """The graph's own Store is kept, with its index and what it was filled with at import."""
    store = _InMemoryStore() if own is None else own
    if type(store) is not _InMemoryStore:
        return store
    lock = threading.Lock()
    # The drill compares the items as JSON; the next life needs them with their types.
    database = _open(file, "items (namespace, key, value, PRIMARY KEY (namespace, key))")
    database.execute("CREATE TABLE IF NOT EXISTS puts (put)")
    rows = database.execute("SELECT put FROM puts ORDER BY rowid").fetchall()
    for (put,) in rows:
        store.batch([pickle.loads(put)])

    def keep(operations: Sequence[Any]) -> None:
        puts = [each for each in operations if isinstance(each, _PutOp)]
        rows = [(json.dumps(x.namespace), x.key, json.dumps(plain(x.value))) for x in puts]
        with lock, database:
            database.executemany(
                "INSERT INTO items VALUES (?, ?, ?) "
                "ON CONFLICT (namespace, key) DO UPDATE SET value = excluded.value",
                rows,
            )
            database.executemany("INSERT INTO puts VALUES (?)", [[pickle.dumps(x)] for x in puts])

    class DurableStore(_InMemoryStore):  # type: ignore[misc]
        __slots__ = ()

        def batch(self, ops: Iterable[Any]) -> Any:
            results = super().batch(ops := list(ops))
            keep(ops)
            return results

        async def abatch(self, ops: Iterable[Any]) -> Any:
            results = await super().abatch(ops := list(ops))
            keep(ops)
            return results

    store.__class__ = DurableStore  # Nodes may hold the object itself.
    return store
