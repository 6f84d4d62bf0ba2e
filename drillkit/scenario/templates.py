"""`${name}` in commands, environment values and canned replies.

Any other `$` is plain text, and `$${` stands for a literal `${`.
"""

import re
from collections.abc import Callable

_REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")


def references(text: str) -> list[str]:
    return [name.strip() for escaped, name in _REFERENCE.findall(text) if not escaped]


def expand(text: str, lookup: Callable[[str], str]) -> str:
    return _REFERENCE.sub(lambda m: m[0][1:] if m[1] else lookup(m[2].strip()), text)


def escape(text: str) -> str:
    """The template that expands to `text`."""
    return re.sub(r"\$\{[^{}]*\}", lambda match: "$" + match[0], text)
