"""Frozen types that the other parts exchange."""
