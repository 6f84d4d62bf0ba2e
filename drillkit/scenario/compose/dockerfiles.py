"""What a Dockerfile would run, for a process that runs on this machine's Python instead."""

import json
import re
from pathlib import Path

from drillkit.scenario.reading.text_files import read_text

_CMD = re.compile(r"(?im)^\s*CMD\s+(.*\S)")


def last_command(file: Path) -> list[str] | None:
    text = read_text(file, "Dockerfile") if file.is_file() else ""
    if not (commands := _CMD.findall(re.sub(r"\\\s*\n", " ", text))):
        return None
    try:
        return [str(word) for word in json.loads(commands[-1])]
    except (ValueError, TypeError):
        return ["sh", "-c", commands[-1]]
