"""What a random token looks like, with nothing to compare it to."""

import re

UUID = re.compile(r"([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})")
CHANGE_OF_CLASS = re.compile(r"(?=[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z])")
SHORTEST_ID, LONGEST_ID = 6, 128  # Anything longer is encoded content.
DIGITS_OF_AN_ID = 9  # Fewer could be an amount.
_HEX = re.compile(r"[0-9a-fA-F]+")


def looks_random(piece: str) -> bool:
    """`piece` holds only letters and digits."""
    if not SHORTEST_ID <= len(piece) <= LONGEST_ID:
        return False
    if piece.isdigit():
        return len(piece) >= DIGITS_OF_AN_ID
    is_hex = _HEX.fullmatch(piece) and not piece.isalpha()
    return bool(is_hex) or len(piece) >= 16 or len(CHANGE_OF_CLASS.findall(piece)) >= 3
