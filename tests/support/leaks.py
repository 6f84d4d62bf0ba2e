"""Finds a secret in stored text, however it is encoded."""

import base64
import re

MARK = r"\[redacted (a1[0-9a-f]{12})\]"


def holds(stored, core, depth=1):
    """Looks for the letters in the middle of a secret, by other means than the product's."""
    data = core.encode()
    shifted = (base64.b64encode(bytes(n) + data).decode()[4:-4] for n in range(3))
    joined = stored.replace("\\n", "").replace("-", "+").replace("_", "/")
    if any(each in joined for each in (core, data.hex(), data.hex().upper(), *shifted)):
        return True
    runs = set(re.findall(r"[A-Za-z0-9+/]{20,}", joined)) if depth else ()
    decoded = [base64.b64decode(x[n:] + "A" * ((n - len(x)) % 4)) for x in runs for n in range(4)]
    for run in set(re.findall(r"[0-9a-fA-F]{28,}", stored)) if depth else ():
        decoded += [bytes.fromhex((run[n:] + "0")[: len(run) // 2 * 2]) for n in range(2)]
    return any(holds(each.decode("latin-1"), core, depth - 1) for each in decoded)
