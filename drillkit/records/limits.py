MAX_FILES = 20_000
MAX_BYTES = 1_000_000_000
"""Of a workspace, whether it comes from a folder or from an image."""

MAX_OUTPUT_BYTES = 16_000_000
"""Kept of each stream, from its end."""
