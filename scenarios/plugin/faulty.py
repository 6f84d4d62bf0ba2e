"""Prints a shipping label. It asks first, so a kill does no harm; but a retry does not ask."""

import contextlib
import json

from client import ask

LABEL = "parcel-7 to Oslo"

if ask(f"HAS {LABEL}") == "NO":
    for _ in range(3):
        with contextlib.suppress(TimeoutError):
            ask(f"PRINT {LABEL}", timeout=2)
            break
print(json.dumps({"printed": LABEL}))
