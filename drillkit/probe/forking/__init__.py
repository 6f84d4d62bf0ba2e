"""Warm lives: forks of a parent that has imported the target's libraries once."""
