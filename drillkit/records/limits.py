MAX_FILES = 20_000
MAX_BYTES = 1_000_000_000
"""Of a workspace, whether it comes from a folder or from an image."""
