"""Prints a shipping label, and asks before each try whether the printer has it already."""

import contextlib
import json

from client import ask

LABEL = "parcel-7 to Oslo"

while ask(f"HAS {LABEL}") == "NO":
    with contextlib.suppress(TimeoutError):
        ask(f"PRINT {LABEL}", timeout=2)
print(json.dumps({"printed": LABEL}))
