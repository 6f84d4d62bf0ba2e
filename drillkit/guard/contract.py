"""Reads the contract.json that a swap drill writes."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from .sealing import Unreadable
from .versions import Fingerprint

_FORMAT = 1
_BEST_FIRST = ("safe", "review", "restart", "refused", "unknown")
_ROUND_OR_INDEX = re.compile(r"#\d+|\[\d+\]|^(process\d+/)?(thread\d+/)?")


@dataclass(frozen=True)
class Contract:
    owner: str
    old: Fingerprint | None
    new: Fingerprint | None
    """None where the drilled pipeline had no guard."""
    grades: Sequence[tuple[str, int]]
    """For each task that a boundary comes before, its path and the rank of the grade."""

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> "Contract":
        try:
            data = json.loads(Path(file).read_bytes())
            if data["format"] > _FORMAT:
                raise Unreadable(
                    f"{file} has format {data['format']}, which needs a newer drillkit"
                )
            grades = [
                (path, _BEST_FIRST.index(each["grade"]))
                for each in data["boundaries"]
                for path in _paths(each["name"], each["nodes"])
            ]
            return cls(
                data["owner"] or "", data["old"].get("guard"), data["new"].get("guard"), grades
            )
        except OSError as error:
            raise Unreadable(f"cannot read the contract {file}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Unreadable(f"the contract {file} is damaged") from None

    def grade(self, path: str) -> str:
        """The worst over a node's rounds; for a subgraph, also over all that is inside it."""
        ranks = (rank for at, rank in self.grades if f"{at}/".startswith(f"{path}/"))
        return _BEST_FIRST[max(ranks, default=-1)]


def _paths(name: str, nodes: Sequence[str]) -> list[str]:
    outer = unquote(_ROUND_OR_INDEX.sub("", name)).rpartition("/")[0]
    return [f"{outer}/{node}" if outer else node for node in nodes]
