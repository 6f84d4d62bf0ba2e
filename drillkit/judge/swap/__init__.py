"""Judges swapped runs against what each side of the swap does alone."""
