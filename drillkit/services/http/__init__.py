"""The HTTP stand-in."""
