"""After a task that wrote to a watched store, waits while drillkit reads that store."""

import os
import re

_ANY = "-"
_OF_ONE_LIFE = re.compile(r"#\d+|(?<![^/])thread\d+/")


def in_any_life(task: str) -> str:
    """A resume counts occurrences and threads anew."""
    return _OF_ONE_LIFE.sub("", task)


class Readings:
    def __init__(self, path: str) -> None:
        self._path = path
        self._told = 0
        self.writers: set[str] = set()

    def task_returned(self, name: str) -> None:
        self._learn_of_other_writers()
        if self.writers.isdisjoint(names := {name, in_any_life(name), _ANY}):
            return
        self.writers -= names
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
