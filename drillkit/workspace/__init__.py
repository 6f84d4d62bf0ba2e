"""A trial's files."""
