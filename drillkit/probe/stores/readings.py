"""After a task that wrote to a watched store, waits while drillkit reads that store."""

import os

_ANY = "-"


class Readings:
    def __init__(self, path: str) -> None:
        self._path = path
        self._told = 0
        self.writers: set[str] = set()

    def task_returned(self, name: str) -> None:
        self._learn_of_other_writers()
        if self.writers.isdisjoint((name, _ANY)):
            return
        self.writers -= {name, _ANY}
        with open(self._path, "wb", buffering=0) as pipe:
            pipe.write(b"!")
        with open(f"{self._path}-answer", "rb", buffering=0) as answer:
            answer.read(1)

    def _learn_of_other_writers(self) -> None:
        """Only drillkit knows who has written to Postgres, or did in an earlier life."""
        if os.stat(file := f"{self._path}-writers").st_size > self._told:
            with open(file, "rb") as names:
                names.seek(self._told)
                self.writers.update(names.read().decode(errors="replace").split())
                self._told = names.tell()
